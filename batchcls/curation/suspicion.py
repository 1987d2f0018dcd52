"""How likely each label is wrong.

Most labels are right, and one drawn at random is not. So a regression that tells the two apart, by
what the other rows say, finds the labels that look drawn at random.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import special
from sklearn.linear_model import LogisticRegression

from batchcls.curation.witnesses import Witnesses
from batchcls.errors import InputError
from batchcls.evaluation.truth import distinct_labels
from batchcls.model.text.tokens import Rows
from batchcls.options import spelt
from batchcls.tables.labelled import LabelledRows
from batchcls.training.data.dataset import prepare
from batchcls.training.settings import Settings
from batchcls.training.weights import Array

Mask = NDArray[np.bool_]

ROUNDS = 2  # The second learns without the rows that the first suspects.
USUAL_WRONG = 0.05
MOST_CELLS = 20_000_000  # Rows times labels.
CELLS_FITTED = 20_000  # Of each kind.


@dataclass(frozen=True)
class Suspicions:
    labels: pa.Array
    is_multi_label: bool
    suggested: Mask
    suspicion: NDArray[np.float32]
    order: Rows


def suspect(rows: LabelledRows, settings: Settings) -> Suspicions:
    dataset = prepare(rows, None, settings)
    if len(rows.labels) * len(dataset.labels) > MOST_CELLS:
        raise InputError(
            f"Rows times labels may be up to {MOST_CELLS:,} in a review. Review a part at a "
            f"time, as with {spelt('where')}."
        )
    witnesses, truth = Witnesses(dataset, settings), dataset.lesson.targets.toarray() > 0
    random, is_trusted = np.random.default_rng(settings.seed), np.ones(len(truth), bool)
    sizes = np.log(truth.sum(0) - truth + 0.5, dtype=np.float32)
    total = np.zeros(truth.shape, np.float32)
    for number in range(1, ROUNDS + 1):
        scores = witnesses.scores(is_trusted)
        signs = [sizes, *scores, *(_relative(each, dataset.is_multi_label) for each in scores)]
        total += _evidence(signs, truth, is_trusted, random)
        evidence = (total / number).astype(np.float32)
        odds = _odds_of_a_mistake(evidence, truth, dataset.is_multi_label)
        is_trusted = odds <= max(0, float(np.median(odds)))
    suggested = evidence == evidence.max(1, keepdims=True)
    if dataset.is_multi_label:
        suggested |= evidence > -special.logit(truth.mean())
    suspicion, order = special.expit(odds).astype(np.float32), (-odds).argsort(kind="stable")
    return Suspicions(
        distinct_labels(rows.labels), dataset.is_multi_label, suggested, suspicion, order
    )


def _relative(scores: Array, is_multi_label: bool) -> Array:
    """To the row's best label or, where labels do not compete, to the label's other rows."""
    if is_multi_label:
        return np.asarray((scores - scores.mean(0)) / (scores.std(0) + 1e-6))
    return np.asarray(scores - scores.max(1, keepdims=True))


def _evidence(
    signs: list[Array], truth: Mask, is_trusted: Mask, random: np.random.Generator
) -> Array:
    """For each row and label, the log of how much more it looks given than drawn at random."""
    kinds = (np.flatnonzero(cells & is_trusted[:, None]) for cells in (truth, ~truth))
    cells = np.concatenate([random.permutation(kind)[:CELLS_FITTED] for kind in kinds])
    standard = [(sign - sign.mean()) / (sign.std() + 1e-6) for sign in signs]
    features = np.stack([sign.ravel()[cells] for sign in standard], 1)
    fitted = LogisticRegression(C=0.1, class_weight="balanced", max_iter=500)
    fitted.fit(features, truth.ravel()[cells])
    weighed = (weight * sign for weight, sign in zip(fitted.coef_[0], standard, strict=True))
    return np.asarray(sum(weighed, fitted.intercept_[0]), np.float32)


def _odds_of_a_mistake(evidence: Array, truth: Mask, is_multi_label: bool) -> Array:
    """As a logarithm. Of several labels, any may be too many, and any other may be missing."""
    against = np.where(truth, -evidence, -np.inf).max(1)
    if is_multi_label:
        missing = evidence + special.logit(truth.mean())
        against = np.maximum(against, np.where(truth, -np.inf, missing).max(1))
    return np.asarray(against + special.logit(USUAL_WRONG), np.float32)
