"""Text to token ids: the one way, for training and for scoring."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from batchcls.compiled import compiled, unsigned
from batchcls.model.text.alphabet import alphabet_of
from batchcls.model.text.borrowed import Borrowed
from batchcls.model.text.lexicon import SEPARATOR, Kind, Lexicon, numbers
from batchcls.model.text.pieces import Index, look_up
from batchcls.model.text.tokens import PAD, Rows, Tokens
from batchcls.model.text.words import Words, cut_words
from batchcls.tables.arrays import Numbers, scratch, string_array, text_slices

BYTES_PER_CALL = 1 << 18  # What is made of them should stay in a core's own cache.
EVERYDAY_WORDS = 500
(_EMPTY,) = string_array([""])


@dataclass(frozen=True)
class Encoded:
    tokens: Tokens
    truncated: NDArray[np.bool_]
    counts: NDArray[np.uint16]
    """`[rows, Kind]`: how many tokens of each kind a row has."""

    known: NDArray[np.bool_]
    """Whether the model has any evidence about a row."""

    def __getitem__(self, rows: Rows) -> "Encoded":
        return Encoded(*(column[rows] for column in vars(self).values()))


class Encoder:
    """Thread-safe. It takes markup for text: see `markup` for the step before."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self._alphabet = alphabet_of(lexicon.cutting, is_whole=bool(lexicon.borrowed))
        self._ids = Borrowed(lexicon.borrowed) if lexicon.borrowed else Index.of(lexicon.vocabulary)
        # Four 16-bit counters in one integer, so that one sum counts every kind.
        counters = np.eye(len(Kind), dtype=np.uint16).view(np.int64).ravel()
        self._counters = counters[numbers(lexicon.kinds)]
        self._worth = np.array(lexicon.evidence.worth, np.int32)[numbers(lexicon.evidence.grades)]
        self._worth[PAD] = 0

    def encode(self, texts: pa.StringArray) -> Encoded:
        """A null has no tokens."""
        tokens, truncated = self.tokens(texts)
        counts, worth = np.empty((2, len(tokens)), np.int64)
        _add_up(
            tokens.ids, tokens.starts, tokens.lengths, self._counters, self._worth, counts, worth
        )
        known = (worth >= self.lexicon.evidence.least) & (tokens.lengths > 0)
        return Encoded(tokens, truncated, counts.view(np.uint16).reshape(-1, len(Kind)), known)

    def tokens(self, texts: pa.StringArray) -> tuple[Tokens, NDArray[np.bool_]]:
        """And which rows had more than the model reads."""
        if texts.null_count:
            texts = pc.coalesce(texts, _EMPTY)
        parts = (texts[rows] for rows in text_slices(texts, BYTES_PER_CALL))
        ids, sizes = zip(*(self._look_up(cut_words(p, self._alphabet)) for p in parts), strict=True)
        whole = np.concatenate(sizes)
        lengths = np.minimum(whole, self.lexicon.max_length)
        flat = np.concatenate(ids, out=scratch(whole.sum(), np.int32))
        return Tokens(flat, whole.cumsum() - whole, lengths), whole > lengths

    def everyday_words(self) -> list[str]:
        """Some tokens that are evidence by themselves."""
        tokens = self._ids.tokens() if isinstance(self._ids, Borrowed) else self.lexicon.vocabulary
        ids = np.flatnonzero(self._worth == self._worth.max())[:EVERYDAY_WORDS]
        return [tokens[number].lstrip("#▁Ġ") for number in ids.tolist()]

    def _look_up(self, words: Words) -> tuple[Numbers, Numbers]:
        if isinstance(self._ids, Index):
            return look_up(words, self._ids, self.lexicon.cutting.longest_run)
        # One call for many rows: an object for each would cost more than the tokenising.
        ids = self._ids.ids("".join(f"{text} {SEPARATOR} " for text in words.strings().to_pylist()))
        lengths = np.zeros(len(words.row_ends), np.intp)
        has_text = np.diff(words.row_ends, prepend=0) > 0
        lengths[has_text] = np.diff(np.flatnonzero(ids == PAD), prepend=-1) - 1
        return ids[ids != PAD], lengths


@compiled
def _add_up(
    ids: Any, starts: Rows, lengths: Rows, counters: Any, worth: Any, counts: Any, totals: Any
) -> None:
    for row in range(len(starts)):
        count = total = 0
        for place in range(starts[row], starts[row] + lengths[row]):
            count += counters[unsigned(ids[unsigned(place)])]
            total += worth[unsigned(ids[unsigned(place)])]
        counts[row], totals[row] = count, total


def joined(parts: list[Encoded]) -> Encoded:
    if len(parts) == 1:
        return parts[0]
    return Encoded(
        Tokens.concatenate([part.tokens for part in parts]),
        np.concatenate([part.truncated for part in parts]),
        np.concatenate([part.counts for part in parts]),
        np.concatenate([part.known for part in parts]),
    )
