"""Which rows are worth labelling: doubtful ones that are not like each other."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from batchcls.evaluation.copies import Fingerprints, fingerprints, lowest_distinct
from batchcls.model.text.tokens import Rows, Tokens
from batchcls.model.verdict import Verdict
from batchcls.tables.columns import as_one_table

Doubts = NDArray[np.float32]

CANDIDATES_PER_ROW, FEWEST_CANDIDATES, MOST_CANDIDATES = 10, 2_000, 30_000
FEATURES, COMPARED_AT_ONCE = 512, 5_000


def doubt_of(verdict: Verdict) -> Doubts:
    """1 for a tie and 0 for certainty. NaN where the model has no evidence, as for junk."""
    probabilities = verdict.probabilities
    if verdict.decision.chosen.ndim == 2:
        margin = np.abs(2 * probabilities - 1).min(1)
    else:
        others, rows = probabilities.copy(), np.arange(len(probabilities))
        others[rows, best := probabilities.argmax(1)] = 0
        margin = probabilities[rows, best] - others[rows, others.argmax(1)]
    return np.where(verdict.encoded.known, 1 - margin, np.float32("nan"))


@dataclass(frozen=True)
class Shortlist:
    rows: pa.Table
    texts: pa.StringArray
    keys: NDArray[np.float64]


class Candidates:
    """A sample of a stream that favours doubtful rows. None is excluded, or a copy of another.

    Of millions of rows, the very most doubtful would all be oddities.
    """

    def __init__(self, wanted: int, excluded: Fingerprints) -> None:
        self._size = int(np.clip(CANDIDATES_PER_ROW * wanted, FEWEST_CANDIDATES, MOST_CANDIDATES))
        self._excluded, self._cutoff = np.unique(excluded), np.inf
        self._random = np.random.default_rng(0)
        self._parts: list[Shortlist] = []

    def offer(self, batch: pa.RecordBatch, texts: pa.StringArray, doubts: Doubts) -> None:
        keys = self._random.exponential(size=len(doubts)) / (doubts**2 + 1e-9)  # The lowest stay.
        if len(rows := np.flatnonzero(keys < self._cutoff)):
            self._parts.append(Shortlist(pa.table(batch.take(rows)), texts.take(rows), keys[rows]))
        if sum(len(part.keys) for part in self._parts) > 2 * self._size:
            self._parts = [best] if (best := self.best()) else []
            self._cutoff = best.keys[-1] if best and len(best.keys) == self._size else np.inf

    def best(self) -> Shortlist | None:
        if not self._parts:
            return None
        keys = np.concatenate([part.keys for part in self._parts])
        texts = pa.concat_arrays([part.texts for part in self._parts])
        copies = fingerprints(pa.chunked_array([texts]))
        if not len(new := np.flatnonzero(~np.isin(copies, self._excluded))):
            return None
        rows = new[lowest_distinct(keys[new], copies[new], self._size)]
        table = as_one_table([part.rows for part in self._parts]).take(rows)
        return Shortlist(table, texts.take(rows), keys[rows])


def most_varied(verdict: Verdict, count: int) -> Rows:
    """The most useful first. Very many are compared only with those that get a like label."""
    features, doubts = _features(verdict.encoded.tokens), doubt_of(verdict)
    by_label = verdict.probabilities.argmax(1).argsort(kind="stable")
    groups = np.array_split(by_label, -(-len(by_label) // COMPARED_AT_ONCE))
    found = [
        (-gain, group[place])
        for group in groups
        for gain, place in islice(
            _covering(features[group], doubts[group]), -(-count // len(groups))
        )
    ]
    return np.array([row for _, row in sorted(found)[:count]], np.intp)


def _covering(features: NDArray[np.float32], doubts: Doubts) -> Iterator[tuple[float, int]]:
    """In turn, the row that is most like the doubtful rows which no earlier one is like.

    So a row stands for many, and an oddity for none. Gains only fall, so few are worked out anew.
    """
    likeness = features @ features.T
    np.square(likeness.clip(0, out=likeness), out=likeness)
    covered = np.zeros(len(doubts), np.float32)
    queue = sorted((-float(gain), row) for row, gain in enumerate(likeness @ doubts))
    while queue:
        _, row = heapq.heappop(queue)
        gain = float(np.maximum(likeness[row] - covered, 0) @ doubts)
        if queue and gain < -queue[0][0]:
            heapq.heappush(queue, (-gain, row))
        else:
            covered = np.maximum(covered, likeness[row])
            yield gain, row


def _features(tokens: Tokens) -> NDArray[np.float32]:
    """Each token has a random direction, and a rare one counts for more."""
    rows = [np.unique(tokens[row : row + 1].flat()) for row in range(len(tokens))]
    counts = np.bincount(np.concatenate(rows))
    directions = np.random.default_rng(0).standard_normal((len(counts), FEATURES), np.float32)
    directions *= np.log((len(rows) + 1) / np.maximum(counts, 1))[:, None]
    features: NDArray[np.float32] = np.stack([directions[ids].sum(0) for ids in rows])
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    return features
