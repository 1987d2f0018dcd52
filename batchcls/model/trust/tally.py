"""Counts that describe scored rows, and that add up across batches, files and runs."""

from collections import Counter
from dataclasses import dataclass, field
from operator import add

import numpy as np
from numpy.typing import NDArray

from batchcls.model.text.encoder import Encoded
from batchcls.model.text.lexicon import Kind


@dataclass(frozen=True)
class Measures:
    """What drift is judged by. `measure_rows` defines each."""

    strangeness: float = 0.0
    log_length: float = 0.0
    confidence: float = 0.0

    def __add__(self, other: "Measures") -> "Measures":
        return Measures(*map(add, vars(self).values(), vars(other).values()))

    def __mul__(self, factor: float) -> "Measures":
        return Measures(*(value * factor for value in vars(self).values()))


@dataclass(frozen=True)
class Tally:
    """A stored format: receipts hold it."""

    rows: int = 0
    rows_unlabelled: int = 0
    rows_truncated: int = 0
    rows_blank: int = 0
    rows_unknown: int = 0
    """Rows with text in which the model knows no word."""

    rows_to_teacher: int = 0
    labels: dict[str, int] = field(default_factory=dict)
    sums: Measures = field(default_factory=Measures)
    """Over the rows that are not blank."""

    @property
    def rows_without_evidence(self) -> int:
        return self.rows_blank + self.rows_unknown

    def __add__(self, other: "Tally") -> "Tally":
        labels = Counter(self.labels)
        labels.update(other.labels)
        return Tally(
            self.rows + other.rows,
            self.rows_unlabelled + other.rows_unlabelled,
            self.rows_truncated + other.rows_truncated,
            self.rows_blank + other.rows_blank,
            self.rows_unknown + other.rows_unknown,
            self.rows_to_teacher + other.rows_to_teacher,
            dict(labels),
            self.sums + other.sums,
        )


def measure_rows(encoded: Encoded, confidence: NDArray[np.float32]) -> NDArray[np.float64]:
    """`[Measures, rows]`, zero for a blank row.

    Strangeness is the share of a row's tokens, marks aside, that are unknown, numbers or
    fragments. A row without evidence has no confidence.
    """
    counts, lengths = encoded.counts, encoded.tokens.lengths
    wordlike = lengths - counts[:, Kind.MARK]
    strange = (wordlike - counts[:, Kind.WORD]) / np.maximum(wordlike, 1)
    return np.stack([strange, np.log2(np.maximum(lengths, 1)), confidence * encoded.known])
