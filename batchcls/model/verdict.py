"""What the model made of a batch of rows, before it becomes columns."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from batchcls.model.text.encoder import Encoded
from batchcls.model.text.tokens import Rows
from batchcls.model.trust.decisions import Decision, Probabilities
from batchcls.model.trust.tally import Measures, Tally, measure_rows


@dataclass(frozen=True)
class Verdict:
    labels: Sequence[str]
    encoded: Encoded
    probabilities: Probabilities
    decision: Decision
    min_confidence: float = 0.0
    alone: "Verdict | None" = None
    """The TextCNN's own, if the teacher has revised it."""

    asked: Rows = field(default_factory=lambda: np.zeros(0, np.intp))
    """The rows that the teacher saw."""

    def doubtful(self, threshold: float) -> Rows:
        return np.flatnonzero(self.encoded.known & (self.decision.confidence < threshold))

    def revised(self, rows: Rows, probabilities: Probabilities, decision: Decision) -> "Verdict":
        merged, decided = self.probabilities.copy(), deepcopy(self.decision)
        merged[rows] = probabilities
        decided.put(rows, decision)
        return replace(self, probabilities=merged, decision=decided, alone=self, asked=rows)

    @cached_property
    def labelled(self) -> NDArray[np.bool_]:
        """Which rows get a prediction."""
        if not self.min_confidence:
            return self.encoded.known
        return self.encoded.known & (self.decision.confidence >= self.min_confidence)

    @cached_property
    def predicted(self) -> NDArray[np.bool_]:
        """`[rows, labels]`, all False in a row left unlabelled."""
        return self.decision.mask(len(self.labels)) & self.labelled[:, None]

    @cached_property
    def measures(self) -> NDArray[np.float64]:
        """Of the TextCNN alone, so that one baseline serves every share."""
        return measure_rows(self.encoded, (self.alone or self).decision.confidence)

    def tally(self, start: int = 0, stop: int | None = None) -> Tally:
        rows = slice(start, stop)
        labelled = self.labelled[rows]
        chosen = self.decision.chosen[rows][labelled]
        if chosen.ndim == 2:
            chosen = chosen.ravel().nonzero()[0] % len(self.labels)
        counts = np.bincount(chosen).tolist()
        with_text = int(np.count_nonzero(self.encoded.tokens.lengths[rows]))
        return Tally(
            rows=len(labelled),
            rows_unlabelled=len(labelled) - int(np.count_nonzero(labelled)),
            rows_truncated=int(np.count_nonzero(self.encoded.truncated[rows])),
            rows_blank=len(labelled) - with_text,
            rows_unknown=with_text - int(np.count_nonzero(self.encoded.known[rows])),
            rows_to_teacher=int(
                np.diff(self.asked.searchsorted([start, start + len(labelled)]))[0]
            ),
            labels={label: n for label, n in zip(self.labels, counts, strict=False) if n},
            sums=Measures(*self.measures[:, rows].sum(1).tolist()),
        )
