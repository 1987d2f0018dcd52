"""Which labels the model gives in place of which."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from batchcls.evaluation.outcomes import Outcomes

MOST_LABELS = 80
MOST_MIX_UPS = 10


@dataclass(frozen=True)
class MatrixRow:
    label: str
    support: int
    counts: list[int]
    """One for each of the matrix's `columns`, then one for each of its `remainders`."""


@dataclass(frozen=True)
class MixUp:
    truth: str
    predicted: str
    rows: int
    share: float


@dataclass(frozen=True)
class Confusion:
    columns: list[str]
    remainders: list[str]
    rows: list[MatrixRow]
    left_out: int
    mix_ups: list[MixUp]


def count_confusion(outcomes: Outcomes, known_labels: int) -> Confusion:
    """Pairs each label that a row missed with each that it was wrongly given.

    With one label a row, that is the usual confusion matrix.
    """
    labels, support = outcomes.labels, outcomes.truth.sum(0)
    missed = (outcomes.truth > outcomes.predicted).astype(np.int32)
    added = (outcomes.predicted > outcomes.truth).astype(np.int32)
    swaps = (missed.T @ added).tocsr()
    occurring = np.flatnonzero(support + added.sum(0))
    trouble = (missed.sum(0) + added.sum(0))[occurring]
    shown = np.sort(occurring[np.argsort(-trouble, kind="stable")[:MOST_LABELS]])
    columns = shown[shown < known_labels]
    hits = sparse.diags_array(support - missed.sum(0), dtype=np.int64)
    remainders: dict[str, NDArray[np.int64]] = {
        "other labels": swaps.sum(1) - swaps[:, columns].sum(1),
        "nothing instead": missed.T @ (outcomes.labelled & (added.sum(1) == 0)),
        "left unlabelled": missed.T @ ~outcomes.labelled,
    }
    remainders = {name: counts[shown] for name, counts in remainders.items() if counts[shown].any()}
    matrix = np.column_stack([(swaps + hits)[shown][:, columns].toarray(), *remainders.values()])
    return Confusion(
        [labels[column] for column in columns],
        list(remainders),
        [
            MatrixRow(labels[label], int(support[label]), counts)
            for label, counts in zip(shown, matrix.tolist(), strict=True)
        ],
        len(occurring) - len(shown),
        _commonest(swaps.tocoo(), labels, support),
    )


def _commonest(
    swaps: sparse.coo_array, labels: list[str], support: NDArray[np.int64]
) -> list[MixUp]:
    top = np.argsort(-swaps.data, kind="stable")[:MOST_MIX_UPS]
    return [
        MixUp(labels[truth], labels[predicted], int(rows), float(rows / support[truth]))
        for truth, predicted, rows in zip(
            swaps.row[top], swaps.col[top], swaps.data[top], strict=True
        )
    ]
