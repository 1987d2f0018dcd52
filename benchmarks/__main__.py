"""Runs the benchmarks, prints Markdown tables, and exits 1 if a target was missed."""

import argparse
import sys
from pathlib import Path

from benchmarks import accuracy, curation, frontier, scale, speed, tables, teacher, trust
from benchmarks.results import Results
from benchmarks.workshop import Workshop

SUITES = {
    suite.__name__: suite
    for suite in (
        speed.corpora,
        speed.shorter_runs,
        speed.formats,
        speed.mail,
        speed.many_labels,
        speed.options,
        speed.multi_label,
        speed.python,
        speed.start_up,
        speed.spark,
        scale.shapes,
        scale.small_files,
        tables.tables,
        scale.training,
        scale.big_training,
        frontier.frontier,
        accuracy.defaults,
        accuracy.scripts,
        accuracy.emotions,
        accuracy.pretrained,
        accuracy.kim,
        teacher.few_labels,
        teacher.all_labels,
        teacher.multilingual,
        teacher.teacher_speed,
        curation.review,
        curation.pick,
        trust.calibration,
        trust.drift,
    )
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("data", type=Path, help="a folder of NAME/train.parquet and NAME/test.parquet")
parser.add_argument("suites", nargs="*", help=f"of: {', '.join(SUITES)}; all by default")
parser.add_argument("--work", type=Path, default=Path("build/bench"), help="for models and inputs")
arguments = parser.parse_args()
if unknown := set(arguments.suites) - set(SUITES):
    parser.error(f"there is no suite {min(unknown)!r}")
shop, results = Workshop(arguments.data, arguments.work), Results()
for name in arguments.suites or SUITES:
    SUITES[name](shop, results)
if results.missed:
    sys.exit("\nMissed:\n" + "\n".join(results.missed))
