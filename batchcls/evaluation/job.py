"""The evaluation job: the exported model on labelled rows."""

import logging
import os
import time
from typing import Any

from batchcls.errors import OutputError
from batchcls.evaluation.summary import EvaluationSummary
from batchcls.extras import require_extra
from batchcls.model.classifier import Classifier
from batchcls.model.options import LabelOptions
from batchcls.storage.location import Location
from batchcls.storage.publishing import output_errors, publishing
from batchcls.tables.labelled import read_labelled
from batchcls.tables.options import Names, ReadOptions, as_names

log = logging.getLogger(__name__)


def evaluate(
    data: Any,
    *,
    model: Classifier | str | os.PathLike[str] | None = None,
    report: str | os.PathLike[str] | None = None,
    text_columns: Names = None,
    label_column: str | None = None,
    min_confidence: float | None = LabelOptions.min_confidence,
    target_precision: float | None = LabelOptions.target_precision,
    format: str | None = ReadOptions.format,
    encoding: str = ReadOptions.encoding,
    max_bad_rows: int = ReadOptions.max_bad_rows,
    threads: int | None = None,
) -> EvaluationSummary:
    """Measure a model on a path, DataFrame or Arrow table, as `batchcls evaluate` does."""
    started = time.monotonic()
    options = LabelOptions(min_confidence=min_confidence, target_precision=target_precision)
    reading = ReadOptions(format, encoding, max_bad_rows)
    require_extra("evaluate")
    page = None if report is None else _replaceable(Location.of(report))
    classifier = Classifier.of(model, threads)
    card = classifier.file.card
    columns = as_names(text_columns) or card.text_columns
    label = card.label_column if label_column is None else label_column
    rows = read_labelled(data, columns, label, reading)

    from batchcls.evaluation.judging import judge_rows  # These need the extra.
    from batchcls.evaluation.report import render_report

    outcomes = judge_rows(classifier, rows, options)
    if unseen := outcomes.labels[len(card.labels) :]:
        log.warning("The model never saw %d of these labels, such as %r.", len(unseen), unseen[0])
    if page:
        source = Location.of(data).name if isinstance(data, str | os.PathLike) else "given rows"
        with publishing(page) as path:
            path.write_bytes(render_report(classifier.file, outcomes, source).encode())
    labelled = int(outcomes.labelled.sum())
    return EvaluationSummary(
        **outcomes.figures(),
        rows=len(rows.labels),
        rows_skipped=rows.rows_skipped,
        rows_bad=rows.bad_rows,
        rows_unlabelled=len(rows.labels) - labelled,
        precision_of_labelled=round(float(outcomes.credit.sum()) / labelled, 6)
        if labelled
        else None,
        classes=outcomes.classes(),
        unseen_labels=unseen,
        report=str(page) if page else None,
        model_id=classifier.model_id,
        seconds=round(time.monotonic() - started, 3),
    )


def _replaceable(page: Location) -> Location:
    with output_errors(page):
        if page.kind() != "missing" and not page.name.lower().endswith((".html", ".htm")):
            raise OutputError(f"{page} exists and is not a web page. Pass another --report.")
    return page
