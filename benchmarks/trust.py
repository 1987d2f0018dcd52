"""Calibration, the precision target and the drift alarm, on the test files."""

import uuid

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import batchcls
from batchcls.model.options import LabelOptions
from batchcls.model.trust.drift import compare
from benchmarks.accuracy import SETS, evaluations

EVERY_SET = (*SETS, "goemotions")
LARGE_TEST = 3_000
SAMPLES, SAMPLE_ROWS = 500, 50


def calibration(shop, results):
    headings = ("Set", "Calibration error", "Precision", "Labelled", "Expected")
    results.table("Calibration, and `--target-precision 0.95`", *headings)
    for name in EVERY_SET:
        test = shop.split(name, "test")
        if pq.read_metadata(test).num_rows <= LARGE_TEST:
            continue
        worst = max(run.calibration_error for run in evaluations(shop, name))
        error = results.at_most(f"{name} calibration", worst, 0.03, "{:.3f}")
        classifier = batchcls.Classifier.load(shop.model(name))
        try:
            threshold = classifier.threshold(LabelOptions(target_precision=0.95))
        except batchcls.ModelError:
            results.row(name, error, "refused as out of reach", "", "")
            continue
        run = batchcls.evaluate(test, model=classifier, target_precision=0.95)
        precision = results.at_least(f"{name} precision", run.precision_of_labelled, 0.94, "{:.3f}")
        labelled = 1 - run.rows_unlabelled / run.rows
        results.row(name, error, precision, f"{labelled:.0%}", f"{threshold.expected_coverage:.0%}")


def drift(shop, results):
    headings = ("Model", "Its test file", "Its samples", "Another language", "UUIDs", "Numbers")
    results.table(f"Drift: the share of {SAMPLE_ROWS}-row samples that raise an alarm", *headings)
    random = np.random.default_rng(0)
    uuids = pa.array([str(uuid.UUID(bytes=random.bytes(16))) for _ in range(5_000)])
    numbers = pa.array(random.integers(10**6, size=5_000)).cast(pa.string())
    for name in EVERY_SET:
        classifier = batchcls.Classifier.load(shop.model(name))
        foreign = "ag_news" if name in ("thucnews_titles", "zh_news5") else "thucnews_titles"
        own, other = (_texts(shop.split(source, "test")) for source in (name, foreign))
        whole = float(_alarms(classifier, own, len(own))[0])
        quiet, *loud = (_share(classifier, texts, random) for texts in (own, other, uuids, numbers))
        results.row(
            name,
            results.at_most(f"{name} false alarm", whole, 0, "{:.0%}"),
            results.at_most(f"{name} false alarms", quiet, 0.01, "{:.1%}"),
            *(results.at_least(f"{name} true alarms", share, 1, "{:.1%}") for share in loud),
        )


def _texts(path):
    return pq.read_table(path)["text"].combine_chunks()


def _share(classifier, texts, random):
    rows = [random.choice(len(texts), SAMPLE_ROWS, replace=False) for _ in range(SAMPLES)]
    return np.mean(_alarms(classifier, texts.take(np.concatenate(rows)), SAMPLE_ROWS))


def _alarms(classifier, texts, size):
    tally = classifier.label(texts, LabelOptions()).tally
    tallies = (tally(start, start + size) for start in range(0, len(texts), size))
    return [bool(compare(classifier.baseline, counts).alarms) for counts in tallies]
