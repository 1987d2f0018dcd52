"""Token ids of many rows, and their packing into rectangles for a network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchcls.compiled import compiled, unsigned

PAD = 0  # Exported graphs rely on this id: changing it breaks saved models.

Ids = NDArray[np.int32]
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Tokens:
    """Row `i` is `ids[starts[i]:][:lengths[i]]`. Rows may overlap, and lie in any order."""

    ids: Ids
    starts: Rows
    lengths: Rows

    @classmethod
    def end_to_end(cls, ids: NDArray[Any], lengths: Rows) -> "Tokens":
        return cls(ids.astype(np.int32, copy=False), lengths.cumsum() - lengths, lengths)

    @classmethod
    def concatenate(cls, parts: Sequence["Tokens"]) -> "Tokens":
        if len(parts) == 1:
            return parts[0]
        shifts = np.cumsum([0, *(len(part.ids) for part in parts)])
        return cls(
            np.concatenate([part.ids for part in parts]),
            np.concatenate([part.starts + shifts[i] for i, part in enumerate(parts)]),
            np.concatenate([part.lengths for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Rows | NDArray[np.bool_] | slice) -> "Tokens":
        return Tokens(self.ids, self.starts[rows], self.lengths[rows])

    def flat(self) -> Ids:
        """Every row's ids, end to end."""
        ends = np.cumsum(self.lengths)
        shifts = np.repeat(self.starts - (ends - self.lengths), self.lengths)
        ids: Ids = self.ids[np.arange(len(shifts)) + shifts]
        return ids

    def padded(self, rows: Rows) -> Ids:
        """These rows as `[rows, longest]`, padded on the right."""
        lengths = self.lengths[rows]
        ids = np.zeros((len(lengths), lengths.max()), np.int32)
        _copy_rows(self.ids, self.starts[rows], lengths, ids)
        return ids

    def groups(self, size: int) -> Iterator[Rows]:
        """The rows that have tokens, in groups of like length and about `size` tokens."""
        order = self.lengths.astype(np.uint16).argsort(kind="stable")  # A radix sort.
        lengths = self.lengths[order]
        start = int(lengths.searchsorted(1))
        while start < len(order):
            shortest = int(lengths[start])
            like_length = int(lengths.searchsorted(shortest + shortest // 4 + 8))
            stop = min(like_length, start + 1 + size // (shortest + 2))
            yield order[start:stop]
            start = stop


@compiled
def _copy_rows(ids: Ids, starts: Rows, lengths: Rows, out: Ids) -> None:
    for row in range(len(starts)):
        start = starts[row]
        for place in range(lengths[row]):
            out[row, place] = ids[unsigned(start + place)]
