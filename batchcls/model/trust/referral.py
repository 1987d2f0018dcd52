"""Which rows go to the teacher, and how that went for the validation rows."""

import math
from dataclasses import dataclass

import numpy as np

from batchcls.model.trust.decisions import Rule
from batchcls.model.trust.precision import PrecisionCurve


@dataclass(frozen=True)
class Referral:
    share: float
    """Unless the caller asks for another."""

    rule: Rule
    """For the rows that the teacher saw."""

    own_confidence: list[float]
    own_credit: list[float]
    confidence: list[float]
    credit: list[float]
    """For each labelled validation row, without the teacher and with it. The first rises."""

    def threshold(self, share: float) -> float:
        """Rows go to the teacher if the TextCNN is less confident than this."""
        if share in (0, 1):
            return math.inf if share else 0.0
        return self.own_confidence[int(share * len(self.own_confidence))]

    def curve(self, share: float, total: int) -> PrecisionCurve:
        is_asked = np.array(self.own_confidence) < self.threshold(share)
        confidence = np.where(is_asked, self.confidence, self.own_confidence).astype(np.float32)
        credit = np.where(is_asked, self.credit, self.own_credit)
        return PrecisionCurve.measure(confidence, credit, total)
