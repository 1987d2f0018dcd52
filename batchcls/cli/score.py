"""`batchcls score`."""

import os
import platform
from typing import Annotated

import typer

import batchcls
from batchcls.cli import console
from batchcls.cli.flags import (
    TRUST,
    EncodingFlag,
    FormatFlag,
    MaxBadRowsFlag,
    MinConfidenceFlag,
    ModelFlag,
    QuietFlag,
    TargetPrecisionFlag,
    TextColumnsFlag,
    ThreadsFlag,
    flag,
)
from batchcls.model.options import LabelOptions
from batchcls.scoring.options import Orphans
from batchcls.tables.options import ReadOptions

COLUMNS = "Output columns"
RERUNS = "Partitions and reruns"


def score(
    source: Annotated[str, typer.Argument(metavar="IN", help="A file, folder or glob; or a URI.")],
    target: Annotated[
        str, typer.Argument(metavar="OUT", help="A Parquet file, or a folder that mirrors IN.")
    ],
    model: ModelFlag = None,
    text_columns: TextColumnsFlag = None,
    format: FormatFlag = None,
    encoding: EncodingFlag = ReadOptions.encoding,
    max_bad_rows: MaxBadRowsFlag = ReadOptions.max_bad_rows,
    keep: Annotated[
        list[str] | None, flag("--keep", COLUMNS, "Carry only this column. Repeatable.", "NAME")
    ] = None,
    top_k: Annotated[
        int | None, flag("--top-k", COLUMNS, "Add the N best labels and their probabilities.", "N")
    ] = None,
    explain: Annotated[
        bool, flag("--explain", COLUMNS, "Add the phrases that most drove each label.")
    ] = False,
    prefix: Annotated[
        str, flag("--prefix", COLUMNS, "Put this before the name of each added column.", "TEXT")
    ] = LabelOptions.prefix,
    min_confidence: MinConfidenceFlag = None,
    target_precision: TargetPrecisionFlag = None,
    fail_on_drift: Annotated[
        bool, flag("--fail-on-drift", TRUST, "On a drift alarm, exit 3 and withhold _SUCCESS.")
    ] = False,
    partitions: Annotated[
        list[str] | None,
        flag("--partition", RERUNS, "Only this folder of IN: dt=2027-01-01. Repeatable.", "PATH"),
    ] = None,
    require_success: Annotated[
        bool, flag("--require-success", RERUNS, "Fail input partitions without a _SUCCESS.")
    ] = False,
    new_only: Annotated[
        bool, flag("--new-only", RERUNS, "Keep what earlier models scored.")
    ] = False,
    force: Annotated[bool, flag("--force", RERUNS, "Score files that are up to date too.")] = False,
    orphans: Annotated[
        Orphans | None,
        flag("--orphans", RERUNS, "For outputs whose input is gone: keep or delete.", "WHAT"),
    ] = None,
    overwrite: Annotated[
        bool, flag("--overwrite", RERUNS, "Replace files that batchcls did not write.")
    ] = False,
    dry_run: Annotated[bool, flag("--dry-run", RERUNS, "Show the plan; change nothing.")] = False,
    threads: ThreadsFlag = None,
    quiet: QuietFlag = False,
) -> None:
    """Label every row of IN and write OUT as Parquet. Safe to kill and rerun."""
    arguments = dict(locals())
    if (platform.system(), platform.machine()) == ("Linux", "x86_64"):  # Not every build has it.
        # Arrow's default allocator holds on to a fifth more memory, and is no faster.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "jemalloc")
    console.start(arguments.pop("quiet"))
    console.print_summary(batchcls.score(**arguments))
