"""Setting validation rows aside, so that they are as new to the model as tomorrow's rows."""

import logging
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from batchcls.evaluation.copies import Fingerprints
from batchcls.model.text.tokens import Rows
from batchcls.options import spelt

log = logging.getLogger(__name__)

SHARE, MOST_ROWS = 0.1, 10_000
FOLDS, MOST_TEXTS_FOR_FOLDS = 5, 2_000
USUAL_OVERLAP = 0.1  # Short texts repeat by chance.


@dataclass(frozen=True)
class Fold:
    is_trained_on: NDArray[np.bool_]
    held: Rows
    """Its places among the validation rows."""


@dataclass(frozen=True)
class Split:
    validation: Rows
    folds: list[Fold]
    """The model comes from the last. After cross-validation, that one holds nothing."""


def split_rows(texts: Fingerprints, truth: sparse.csr_array, seed: int) -> Split:
    """A like share of every class. Copies of a text stay together; a lone text is trained on."""
    _, firsts, copy_of = np.unique(texts, return_index=True, return_inverse=True)
    fold_of = _deal(_strata(truth)[firsts], seed)[copy_of]
    if (fold_of < 0).all():
        repeated = _once_each(texts, truth, np.bincount(copy_of)[copy_of] > 1)
        if len(repeated):
            log.warning("Each class is copies of one text, so the figures hold only for copies.")
        return _training_on_all(len(texts), repeated)
    if 2 * len(firsts) < len(texts):
        log.warning(
            "The rows are copies of %s texts, and the figures are for texts that are new. If new "
            "rows are such copies too, pass some as %s.",
            *(f"{len(firsts):,}", spelt("validation")),
        )
    rows = _once_each(texts, truth, fold_of >= 0)
    numbers = np.unique(fold_of[rows]).tolist()
    if len(numbers) > 1:
        numbers.append(FOLDS)
    return Split(rows, [Fold(fold_of != n, np.flatnonzero(fold_of[rows] == n)) for n in numbers])


def given_rows(given: Fingerprints, truth: sparse.csr_array, trained_on: Fingerprints) -> Split:
    """Of the validation rows that the user gave, those that are no copy of a training row.

    If most are copies, then copies are what the user means to score, as with log lines.
    """
    is_new = ~np.isin(given, trained_on)
    is_templated = is_new.mean() < 0.5
    if is_new.mean() < 1 - USUAL_OVERLAP:
        log.warning(
            "%s of the %s texts are also in the data, %s.",
            *(f"{1 - is_new.mean():.0%}", spelt("validation")),
            "so the figures hold only for such copies" if is_templated else "and are left out",
        )
    rows = np.arange(len(given)) if is_templated else _once_each(given, truth, is_new)
    return _training_on_all(len(trained_on), rows)


def _training_on_all(rows: int, validation: Rows) -> Split:
    return Split(validation, [Fold(np.ones(rows, bool), np.arange(len(validation)))])


def _deal(strata: Rows, seed: int) -> Rows:
    """The fold that holds each text, or -1. Of a few texts, every one is held in its turn."""
    random, share = np.random.default_rng(seed), min(SHARE, MOST_ROWS / len(strata))
    folds, dealt = np.full(len(strata), -1), 0
    for stratum in np.unique(strata):
        members = random.permutation(np.flatnonzero(strata == stratum))
        if len(members) > 1 and len(strata) <= MOST_TEXTS_FOR_FOLDS:
            folds[members] = np.arange(dealt, dealt := dealt + len(members)) % FOLDS
        elif len(members) > 1:
            folds[members[: max(1, round(share * len(members)))]] = 0
    return folds


def _strata(truth: sparse.csr_array) -> Rows:
    """Each row's label or, of several, the rarest."""
    strata: Rows = (truth * (1 / np.maximum(truth.sum(0), 1))).tocsr().argmax(1)
    return strata


def _once_each(texts: Fingerprints, truth: sparse.csr_array, among: NDArray[np.bool_]) -> Rows:
    """A text counts once for each label that it has, however often it is repeated."""
    rows = np.flatnonzero(among)
    keys = texts[rows] + _strata(truth)[rows].astype(np.uint64)
    return rows[np.sort(np.unique(keys, return_index=True)[1])]
