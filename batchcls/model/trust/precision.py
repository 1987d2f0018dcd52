"""How often the model was right at each confidence, and the threshold that meets a target."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from batchcls.errors import ModelError
from batchcls.options import spelt

POINTS = 200
CAUTION = 1.645  # Standard errors: one-sided 95%.


@dataclass(frozen=True)
class Threshold:
    min_confidence: float
    expected_coverage: float


@dataclass(frozen=True)
class PrecisionCurve:
    """Of `total` rows, `rows[i]` had a confidence of at least `confidence[i]`, which rises."""

    confidence: list[float]
    rows: list[int]
    correct: list[float]
    total: int

    @classmethod
    def measure(
        cls, confidence: NDArray[np.float32], credit: NDArray[np.float64], total: int
    ) -> "PrecisionCurve":
        """`credit` says how right each labelled row was, from 0 to 1."""
        order = confidence.argsort()
        rising = confidence[order]
        steps = np.unique(rising[:: max(1, len(rising) // POINTS)])
        firsts = rising.searchsorted(steps)
        correct = credit[order][::-1].cumsum()[::-1][firsts]
        return cls(steps.tolist(), (len(rising) - firsts).tolist(), correct.tolist(), total)

    def coverage(self, min_confidence: float) -> float:
        rows = np.interp(min_confidence, [*self.confidence, 1.0], [*self.rows, 0])
        return round(float(rows) / self.total, 4)

    def threshold(self, target: float) -> Threshold:
        """The lowest threshold whose precision is at least `target` even at Wilson's bound."""
        rows = np.array(self.rows, float)
        precision = np.array(self.correct) / rows
        spread = CAUTION * np.sqrt(precision * (1 - precision) / rows + (CAUTION / rows / 2) ** 2)
        bound = (precision + CAUTION**2 / rows / 2 - spread) / (1 + CAUTION**2 / rows)
        if not (reaches := bound >= target).any():
            raise ModelError(
                f"A precision of {target} is out of reach: the model's {self.total:,} validation "
                f"rows vouch for {np.floor(bound.max(initial=0) * 1000) / 1000} at most. "
                f"Lower {spelt('target_precision')}, or train on more rows."
            )
        lowest = self.confidence[int(reaches.argmax())]
        return Threshold(lowest, self.coverage(lowest))
