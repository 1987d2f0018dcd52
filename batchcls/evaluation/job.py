"""The evaluation job: the exported model on labelled rows."""

import logging
import os
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from batchcls.errors import OutputError
from batchcls.evaluation.copies import share_seen
from batchcls.evaluation.options import TruthOptions
from batchcls.evaluation.summary import EvaluationSummary
from batchcls.extras import require_extra
from batchcls.model.classifier import Classifier
from batchcls.model.file.card import Card
from batchcls.model.options import DecisionOptions
from batchcls.options import COLUMNS, refuse_unknown, spelt
from batchcls.storage.location import Location
from batchcls.storage.publishing import output_errors, publish
from batchcls.tables.label_column import LabelSource, as_lists
from batchcls.tables.labelled import LabelledRows, read_labelled
from batchcls.tables.options import ReadOptions
from batchcls.tables.sources import source_name

log = logging.getLogger(__name__)


def evaluate(
    data: Any,
    *,
    model: Classifier | str | os.PathLike[str] | None = None,
    report: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    keep: str | Sequence[str] | None = None,
    **options: Any,
) -> EvaluationSummary:
    """Measure a model on a path, DataFrame or Arrow table, as `batchcls evaluate` does."""
    started = time.monotonic()
    refuse_unknown(options, TruthOptions, DecisionOptions, ReadOptions)
    truth, deciding = TruthOptions.among(options), DecisionOptions.among(options)
    reading = ReadOptions.among(options)
    kept = COLUMNS.checked(() if keep is None else keep, spelt("keep"))
    require_extra("evaluate")
    page = None if report is None else _replaceable(Location.of(report))
    classifier = Classifier.of(model, threads)
    card = classifier.file.card
    rows = read_truth(data, card, truth, reading, kept)

    from batchcls.evaluation.judging import judge_rows  # These need the extra.
    from batchcls.evaluation.report import render_report

    outcomes = judge_rows(classifier, rows, deciding)
    if unseen := outcomes.labels[len(card.labels) :]:
        log.warning("The model never saw %d of these labels, such as %r.", len(unseen), unseen[0])
    seen = warn_if_trained_on(classifier, rows)
    if page:
        given = data if isinstance(data, list | tuple) else [data]
        paths = (
            source_name(each).rpartition("/")[2]
            for each in given
            if isinstance(each, str | os.PathLike)
        )
        source = " and ".join(paths) or "given rows"
        publish(page, render_report(classifier.file, outcomes, source, seen, rows.carried).encode())
    labelled = int(outcomes.labelled.sum())
    return EvaluationSummary(
        **vars(outcomes.figures()),
        rows=len(rows.labels),
        rows_skipped=rows.rows_skipped,
        rows_filtered=rows.rows_filtered,
        rows_bad=rows.bad_rows,
        rows_unlabelled=len(rows.labels) - labelled,
        rows_to_teacher=outcomes.rows_to_teacher,
        precision_of_labelled=round(float(outcomes.credit.sum()) / labelled, 6)
        if labelled
        else None,
        classes=outcomes.classes(),
        unseen_labels=unseen,
        share_trained_on=seen,
        report=str(page) if page else None,
        model_id=classifier.model_id,
        seconds=round(time.monotonic() - started, 3),
    )


def read_truth(
    data: Any, card: Card, truth: TruthOptions, reading: ReadOptions, keep: Sequence[str] = ()
) -> LabelledRows:
    """Laid out like the model's training rows, unless `truth` says otherwise."""
    separator = card.label_separator if truth.label_separator is None else truth.label_separator
    labels = LabelSource(truth.label_column or card.label_column, separator)
    rows = read_labelled(data, truth.text_columns or card.text_columns, labels, reading, keep)
    if card.rule.is_multi_label and separator != "":
        return replace(rows, labels=as_lists(rows.labels, set(card.labels)))
    return rows


def warn_if_trained_on(classifier: Classifier, rows: LabelledRows) -> float:
    """Returns about what share of the texts it was trained on."""
    read = rows.with_texts(classifier.as_read).texts
    if seen := share_seen(read, classifier.file.card.training.texts_sketch):
        log.warning(
            "Model %s was trained on about %s of these texts, so the figures flatter it. "
            "Evaluate on rows that it has never seen.",
            *(classifier.model_id, f"{seen:.0%}"),
        )
    return seen


def _replaceable(page: Location) -> Location:
    with output_errors(page):
        if page.kind() != "missing" and not page.name.lower().endswith((".html", ".htm")):
            raise OutputError(
                f"{page} exists and is not a web page. Pass another {spelt('report')}."
            )
    return page
