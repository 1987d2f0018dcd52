"""From probabilities to labels and a confidence."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Probabilities = NDArray[np.float32]
LEAST_PROBABILITY = 1e-6


def log_odds(probabilities: Probabilities) -> Probabilities:
    bounded = probabilities.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    odds: Probabilities = np.log(bounded / (1 - bounded))
    return odds


@dataclass(frozen=True)
class Decision:
    chosen: NDArray[np.intp] | NDArray[np.bool_]
    """A label's number for each row or, for multi-label, a `[rows, labels]` mask."""

    confidence: Probabilities

    def __getitem__(self, rows: NDArray[np.intp]) -> "Decision":
        return Decision(self.chosen[rows], self.confidence[rows])

    def put(self, rows: NDArray[np.intp], other: "Decision") -> None:
        self.chosen[rows], self.confidence[rows] = other.chosen, other.confidence

    def mask(self, labels: int) -> NDArray[np.bool_]:
        """The choice as `[rows, labels]`, whichever the task."""
        mask: NDArray[np.bool_] = (
            self.chosen.astype(bool)
            if self.chosen.ndim == 2
            else self.chosen[:, None] == np.arange(labels)
        )
        return mask


@dataclass(frozen=True)
class Rule:
    weights: list[float] | None = None
    """With class weights, the label with the highest probability times weight wins."""

    thresholds: list[float] | None = None
    """For multi-label, the probability that each label must reach."""

    allows_empty: bool = False
    """Whether a row may reach no threshold. If not, it gets its most probable label."""

    correction: list[float] | None = None
    """For multi-label, a slope and a shift for the log-odds of the confidence.

    Each label is judged alone, yet those of one row compete, so their mean is a little too sure.
    """

    @property
    def is_multi_label(self) -> bool:
        return self.thresholds is not None

    def decide(self, probabilities: Probabilities) -> Decision:
        best = self._merit(probabilities).argmax(1)
        best_probability = probabilities[np.arange(len(best)), best]
        if self.thresholds is None:
            return Decision(best, best_probability)
        chosen = probabilities >= np.array(self.thresholds, np.float32)
        counts = np.einsum("ij->i", chosen.view(np.uint8), dtype=np.int32)
        mean = np.einsum("ij,ij->i", probabilities, chosen) / np.maximum(counts, 1)
        is_empty = counts == 0
        if not self.allows_empty:
            chosen[is_empty, best[is_empty]] = True
        otherwise = 1 - best_probability if self.allows_empty else best_probability
        confidence = np.where(is_empty, otherwise, mean).astype(np.float32)
        if self.correction:
            slope, shift = self.correction
            confidence = 1 / (1 + np.exp(-slope * log_odds(confidence) - shift))
        return Decision(chosen, confidence)

    def ranked(self, probabilities: Probabilities, count: int) -> NDArray[np.intp]:
        """`[rows, count]`: each row's best labels, best first."""
        merit = self._merit(probabilities).copy()
        rows = np.arange(len(merit))
        ranks = np.empty((len(merit), count), np.intp)
        for rank in range(count):  # For the few that people ask for, far quicker than a sort.
            ranks[:, rank] = best = merit.argmax(1)
            merit[rows, best] = -1
        return ranks

    def _merit(self, probabilities: Probabilities) -> Probabilities:
        if self.weights is None:
            return probabilities
        return probabilities * np.array(self.weights, np.float32)
