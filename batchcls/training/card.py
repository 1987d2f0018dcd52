"""What the validation rows say about a fitted model, as the card of its file."""

import json
import logging
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from batchcls.evaluation.copies import sketch
from batchcls.evaluation.outcomes import Outcomes
from batchcls.model.file.card import AtShare, Card, Training
from batchcls.model.trust.drift import Baseline
from batchcls.model.trust.precision import PrecisionCurve
from batchcls.model.trust.referral import Referral
from batchcls.model.verdict import Verdict
from batchcls.stored import to_json
from batchcls.training.blend.judgement import Judgement
from batchcls.training.checkpoint import Checkpoint
from batchcls.training.data.classes import listed
from batchcls.training.data.dataset import Dataset
from batchcls.training.settings import Settings
from batchcls.training.student import Student
from batchcls.training.teacher.teaching import Taught
from batchcls.training.weights import Weights

log = logging.getLogger(__name__)

SHARES = (0.0, 0.05, 0.1, 0.2, 0.5, 1.0)


def describe(
    dataset: Dataset, student: Student, taught: Taught | None, settings: Settings
) -> tuple[Checkpoint, Outcomes]:
    judgement, weights = student.judgement, student.network()
    verdict = Verdict(dataset.labels, student.encoded, judgement.probabilities, judgement.decision)
    outcomes, known = _outcomes(verdict, dataset), verdict.labelled
    has_text = student.encoded.tokens.lengths > 0
    card = Card(
        labels=dataset.labels,
        label_type=dataset.label_type,
        text_columns=list(settings.text_columns),
        label_column=settings.label_column,
        label_separator=settings.label_separator,
        lexicon=student.corpus.language.lexicon,
        rule=judgement.rule,
        precision_curve=PrecisionCurve.measure(
            outcomes.confidence[known], outcomes.credit[known], len(known)
        ),
        baseline=Baseline.measure(verdict.measures[:, has_text], verdict.tally().labels),
        settings=_without_paths(settings),
        validation=outcomes.figures(),
        training=replace(
            _training(dataset, student, weights), teacher=taught.facts if taught else None
        ),
    )
    teacher = taught.weights if taught and known.any() else None
    if taught and taught.together and teacher:
        card, outcomes = _with_teacher(card, verdict, taught.together, dataset, settings)
    counts = outcomes.predicted.sum(0)
    if never := [label for label, count in zip(dataset.labels, counts, strict=False) if not count]:
        log.warning("These classes were never predicted for a validation row: %s.", listed(never))
    return Checkpoint.of(weights, judgement.mix.link.doubt, card, teacher), outcomes


def _outcomes(verdict: Verdict, dataset: Dataset) -> Outcomes:
    held = dataset.validation
    predicted = sparse.csr_array(verdict.predicted)
    predicted.resize(held.truth.shape)
    texts, confidence = pa.chunked_array([held.texts]), verdict.decision.confidence
    return Outcomes(
        held.labels,
        held.truth,
        predicted,
        verdict.labelled,
        confidence,
        texts,
        dataset.is_multi_label,
    )


def _with_teacher(
    card: Card, alone: Verdict, together: Judgement, dataset: Dataset, settings: Settings
) -> tuple[Card, Outcomes]:
    def outcomes_below(threshold: float) -> Outcomes:
        rows = alone.doubtful(threshold)
        verdict = alone.revised(rows, together.probabilities[rows], together.decision[rows])
        return _outcomes(verdict, dataset)

    own, asked = outcomes_below(0), outcomes_below(np.inf)
    rows = np.flatnonzero(alone.labelled)
    rows = rows[own.confidence[rows].argsort()]
    columns = (own.confidence, own.credit, asked.confidence, asked.credit)
    referral = Referral(
        settings.teacher_share,
        together.rule,
        *(column[rows].astype(float).round(7).tolist() for column in columns),
    )
    at = {s: outcomes_below(referral.threshold(s)) for s in sorted({*SHARES, referral.share})}
    by_share = [AtShare(share, outcomes.figures()) for share, outcomes in at.items()]
    if at[referral.share].credit.sum() < own.credit.sum():
        log.warning("The TextCNN has caught up with its teacher, so by default it does not ask it.")
        referral = replace(referral, share=0.0)
    usual = at[referral.share]
    return replace(card, referral=referral, by_share=by_share, validation=usual.figures()), usual


def _without_paths(settings: Settings) -> dict[str, Any]:
    """A model gets shared; where its inputs lay, or the keys in their URIs, should not."""
    paths = {
        "vocab": settings.vocab,
        "embeddings": settings.embeddings,
        "teacher": settings.teacher,
    }
    names = {key: PurePath(path.partition("?")[0]).name for key, path in paths.items() if path}
    return dict(json.loads(to_json(settings))) | names


def _training(dataset: Dataset, student: Student, weights: Weights) -> Training:
    corpus, (history, best_epoch) = student.corpus, student.curve
    vectors, counts = corpus.language.vectors, corpus.token_counts
    coverage = None if vectors is None else round(counts[vectors.any(1)].sum() / counts.sum(), 4)
    return Training(
        rows=len(corpus.user_rows),
        rows_validation=len(dataset.validation.texts),
        class_sizes=(dataset.lesson.targets[corpus.user_rows] > 0).sum(0).tolist(),
        shapes={name: list(array.shape) for name, array in weights.named().items()},
        history=history,
        best_epoch=best_epoch,
        embeddings_coverage=coverage,
        texts_sketch=sketch(dataset.lesson.copies),
        folds=max(len(dataset.folds) - 1, 1),
    )
