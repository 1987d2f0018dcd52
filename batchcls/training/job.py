"""The training job, from labelled rows to a committed model folder."""

import logging
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pyarrow as pa

from batchcls.errors import InputError, UsageError
from batchcls.extras import require_extra
from batchcls.model.file.opening import MODEL_FILE
from batchcls.model.text.markup import visible_text
from batchcls.options import COLUMNS, one_of, refuse_unknown, spelt
from batchcls.tables.label_column import LabelSource
from batchcls.tables.labelled import LabelledRows, read_labelled, read_texts
from batchcls.tables.options import Format, ReadOptions
from batchcls.tables.sources import source_name
from batchcls.training.model_folder import REPORT_FILE, VOCABULARY_FILE, ModelFolder
from batchcls.training.settings import Precision, Settings, load_settings
from batchcls.training.summary import TrainSummary

log = logging.getLogger(__name__)

FEW_LABELS = 5_000


def train(
    data: Any,
    *,
    model: str | os.PathLike[str] | None = None,
    validation: Any = None,
    unlabelled: Any = None,
    unlabelled_format: str | None = None,
    config: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    keep: str | Sequence[str] | None = None,
    **options: Any,
) -> TrainSummary:
    """Fit a model and export it, as `batchcls train` does.

    `data`, `validation` and `unlabelled` are paths, DataFrames or Arrow tables, or lists of them.
    The `options` are the command's other flags, and overrule `config`.
    """
    started = time.monotonic()
    refuse_unknown(options, Settings, ReadOptions)
    chosen, reading = load_settings(config, options), ReadOptions.among(options)
    for name, given in (
        ("unlabelled", unlabelled),
        ("teacher_share", options.get("teacher_share")),
    ):
        if given is not None and not chosen.teacher:
            raise UsageError(f"{spelt(name)} needs a teacher. Pass {spelt('teacher', 'auto')}.")
    require_extra("train")
    folder = ModelFolder(model)
    if not overwrite:
        folder.refuse_to_replace()
    columns = (chosen.text_columns, LabelSource(chosen.label_column, chosen.label_separator))
    kept = COLUMNS.checked(() if keep is None else keep, spelt("keep"))
    rows = read_labelled(data, *columns, reading, kept if validation is None else ())
    held = None if validation is None else read_labelled(validation, *columns, reading, kept)
    pool = () if unlabelled is None else _pool(unlabelled, unlabelled_format, chosen, reading)
    if not chosen.keep_markup:  # Here, where it frees the texts as they were read.
        rows, held = _visible(rows, data), held and _visible(held, validation)
        pool = map(visible_text, pool)
    if rows.rows_skipped:
        log.warning("Skipped %s rows that have no text or no label.", f"{rows.rows_skipped:,}")
    with folder.locked():
        if not overwrite:
            folder.refuse_to_replace()  # Another run may have ended while this one was reading.
        summary = _build(rows, held, pool, replace(chosen, text_columns=rows.text_columns), folder)
    return replace(summary, seconds=round(time.monotonic() - started, 3))


def _visible(rows: LabelledRows, data: Any) -> LabelledRows:
    rows = rows.with_texts(visible_text).without_blanks()
    if not len(rows.labels):
        raise InputError(
            f"The texts of {source_name(data)} are nothing but markup. "
            f"Check {spelt('text_columns')}, or pass {spelt('keep_markup', True)}."
        )
    return rows


def _pool(
    data: Any, layout: str | None, settings: Settings, reading: ReadOptions
) -> Iterator[pa.StringArray]:
    known = one_of(Format).checked(layout, spelt("unlabelled_format")) if layout else None
    batches = read_texts(data, settings.text_columns, replace(reading, format=known, where=()))

    def explained() -> Iterator[pa.StringArray]:
        try:
            yield from batches
        except InputError as error:
            hint = f"For unlabelled rows, {spelt('format')} is {spelt('unlabelled_format')}."
            raise InputError(f"{error} {hint}") from error

    return explained()


def _build(
    rows: LabelledRows,
    held: LabelledRows | None,
    pool: Iterable[pa.StringArray],
    settings: Settings,
    folder: ModelFolder,
) -> TrainSummary:
    # These need the train extra. TensorFlow comes last, so bad data is refused before the wait.
    from batchcls.evaluation.report import render_report
    from batchcls.training.data.dataset import prepare
    from batchcls.training.data.unlabelled import draw_sample
    from batchcls.training.teacher.scripts import narrowed
    from batchcls.training.teacher.transformer import load_teacher
    from batchcls.training.text.language import file_lender
    from batchcls.training.text.vocabulary import vocabulary_text

    dataset = prepare(rows, held, settings)
    lender = file_lender(rows.texts, dataset.lesson.distinct, settings)
    transformer = load_teacher(settings.teacher, rows.texts) if settings.teacher else None
    labelled = np.concatenate([dataset.lesson.copies, dataset.validation.copies])
    sample = draw_sample(pool, settings.unlabelled_rows, labelled, settings.seed)

    from batchcls.training.card import describe
    from batchcls.training.export.conversion import convert
    from batchcls.training.student import fit_student
    from batchcls.training.teacher.teaching import teach

    student, taught = fit_student(dataset, settings, lambda _: (dataset.lesson, lender)), None
    if transformer:
        transformer = narrowed(transformer, pa.chunked_array([*rows.texts.chunks, sample.texts]))
        taught = teach(student, transformer, dataset, sample, lender, settings)
        student = taught.student
    elif len(rows.labels) < FEW_LABELS:
        log.info(
            "With so few labels, %s is likely to be far more accurate.", spelt("teacher", "auto")
        )
    corpus = student.corpus
    checkpoint, outcomes = describe(dataset, student, taught, settings)
    conversion = convert(checkpoint, Precision.INT8)
    carried = (held or rows).carried
    kept = carried.take(dataset.validation.rows) if carried.num_columns else None
    texts = {
        VOCABULARY_FILE: vocabulary_text(corpus.language.vocabulary),
        REPORT_FILE: render_report(conversion.file, outcomes, "validation rows", kept=kept),
    }
    folder.commit(checkpoint, conversion.file, texts)
    facts = checkpoint.card.training
    figures = asdict(conversion.summary(folder.location / MODEL_FILE, seconds=0))
    figures.update(vars(checkpoint.card.validation))
    return TrainSummary(
        **figures,
        rows=facts.rows,
        rows_skipped=rows.rows_skipped + len(rows.labels) - facts.rows,
        rows_filtered=rows.rows_filtered,
        rows_bad=rows.bad_rows,
        rows_truncated=corpus.rows_truncated,
        rows_validation=facts.rows_validation,
        labels=dict(zip(dataset.labels, facts.class_sizes, strict=True)),
        epochs=len(facts.history),
        best_epoch=facts.best_epoch,
        embeddings_coverage=facts.embeddings_coverage,
        folds=facts.folds,
        teacher=facts.teacher,
        teacher_share=checkpoint.card.referral.share if checkpoint.card.referral else 0.0,
        report=str(folder.location / REPORT_FILE),
    )
