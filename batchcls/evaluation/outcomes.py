"""Predictions beside the truth, and the figures that follow from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse, stats
from sklearn import metrics

from batchcls.evaluation.summary import ClassFigures
from batchcls.model.file.card import Figures

CALIBRATION_BINS = 10


def share_right(predicted: sparse.csr_array, truth: sparse.csr_array) -> NDArray[np.float64]:
    """The share of each row's predicted labels that are true; 1 where none was rightly given."""
    listed = predicted.sum(1)
    rightly_empty = (listed == 0) & (truth.sum(1) == 0)
    share: NDArray[np.float64] = (predicted * truth).sum(1) / np.maximum(listed, 1) + rightly_empty
    return share


def _margin(share: float, rows: int) -> float:
    """To the further end of Wilson's interval, which is wide even if a few rows are all right."""
    interval = stats.binomtest(round(share * rows), rows).proportion_ci(0.95, "wilson")
    return float(max(share - interval.low, interval.high - share))


@dataclass(frozen=True)
class Bin:
    rows: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class Outcomes:
    labels: list[str]
    """The model's labels, then those that it never saw."""

    truth: sparse.csr_array
    predicted: sparse.csr_array
    """Both `[rows, labels]` of booleans."""

    labelled: NDArray[np.bool_]
    confidence: NDArray[np.float32]
    texts: pa.ChunkedArray
    is_multi_label: bool
    rows_to_teacher: int = 0

    @cached_property
    def credit(self) -> NDArray[np.float64]:
        """How right each row is, from 0 to 1: what confidence foretells."""
        return share_right(self.predicted, self.truth) * self.labelled

    def figures(self) -> Figures:
        """A row left unlabelled is wrong. Averages are over the labels that occur or are given."""
        occurring = np.flatnonzero(self.truth.sum(0) + self.predicted.sum(0))
        rows = np.flatnonzero(self.labelled)
        exact = len(rows) and metrics.accuracy_score(
            self.truth[rows], self.predicted[rows], normalize=False
        )
        figures = {"accuracy": exact / len(self.labelled)}
        figures["accuracy_margin"] = _margin(figures["accuracy"], len(self.labelled))
        for average in ("macro", "weighted", "micro")[: 3 if self.is_multi_label else 2]:
            figures[f"{average}_f1"] = metrics.f1_score(
                self.truth, self.predicted, labels=occurring, average=average, zero_division=0
            )
        gaps = sum(part.rows * abs(part.confidence - part.accuracy) for part in self.reliability())
        figures["calibration_error"] = gaps / max(self.labelled.sum(), 1)
        return Figures(**{name: round(float(value), 6) for name, value in figures.items()})

    def classes(self) -> dict[str, ClassFigures]:
        columns = metrics.precision_recall_fscore_support(
            self.truth, self.predicted, zero_division=0
        )
        return {
            label: ClassFigures(float(precision), float(recall), float(f1), int(support))
            for label, precision, recall, f1, support in zip(self.labels, *columns, strict=True)
        }

    def reliability(self) -> list[Bin]:
        """The labelled rows in bins of equal mass, by rising confidence."""
        confidence, credit = self.confidence[self.labelled], self.credit[self.labelled]
        return [
            Bin(len(rows), float(confidence[rows].mean()), float(credit[rows].mean()))
            for rows in np.array_split(confidence.argsort(kind="stable"), CALIBRATION_BINS)
            if len(rows)
        ]
