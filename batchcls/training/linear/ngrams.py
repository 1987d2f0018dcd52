"""Rows as sparse counts of their tokens and token pairs, just as the network will sum them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from batchcls.model.text.lexicon import Lexicon
from batchcls.model.text.tokens import PAD, Rows, Tokens
from batchcls.training.text.tokenizer import is_unspaced
from batchcls.training.weights import BIGRAM_FACTOR, Array

FEW_BUCKETS, MOST_BUCKETS = 1 << 17, 1 << 21
MOST_CELLS = 6_000_000  # Buckets times labels: the table's size in bytes, once exported.
BUCKETS_PER_TOKEN = 4
BUCKETS_PER_RUN = 0.5  # A run already has its neighbours in it, and a small table is quicker.
TOKENS_PER_BLOCK = 1 << 21


class Ngrams:
    """Column `t` counts token `t`; later ones count the buckets of pairs that occur.

    Counts are divided by the root of the row's length. Column `PAD` is always 1, for the bias.
    """

    def __init__(self, tokens: Tokens, lexicon: Lexicon, labels: int) -> None:
        vocabulary_size, count = len(lexicon.kinds), int(tokens.lengths.sum())
        wanted = BUCKETS_PER_TOKEN * count
        if _is_mostly_runs(tokens, lexicon):
            wanted = min(wanted, max(int(BUCKETS_PER_RUN * count), FEW_BUCKETS))
        wanted = min(wanted, MOST_BUCKETS, MOST_CELLS // labels)
        self.buckets = 1 << wanted.bit_length() - 1
        self.vocabulary_size = vocabulary_size
        occurs = np.zeros(self.buckets, bool)
        for rows in self.block_rows(tokens):
            occurs[self._pairs(_ended(tokens[rows]))] = True
        occurs[0] = False  # Padding falls in this bucket.
        self._occurring = np.flatnonzero(occurs)
        self.columns = vocabulary_size + len(self._occurring)
        self._column_of = np.full(self.buckets, PAD, np.int32)
        self._column_of[self._occurring] = np.arange(vocabulary_size, self.columns)

    @staticmethod
    def block_rows(tokens: Tokens) -> Iterator[Rows]:
        block = np.cumsum(tokens.lengths) // TOKENS_PER_BLOCK
        return iter(np.split(np.arange(len(tokens)), np.flatnonzero(np.diff(block)) + 1))

    def matrix(self, tokens: Tokens) -> sparse.csr_array:
        ids = _ended(tokens)
        columns = np.stack([ids, self._column_of[self._pairs(ids)]], 1).ravel()
        sizes = 2 * (tokens.lengths + 1)
        values = np.repeat(np.maximum(tokens.lengths, 1).astype(np.float32) ** -0.5, sizes)
        offsets = np.cumulative_sum(sizes, dtype=np.int32, include_initial=True)
        matrix = sparse.csr_array((values, columns, offsets), (len(tokens), self.columns))
        matrix.sum_duplicates()
        matrix.data[matrix.indptr[:-1]] = 1
        return matrix.copy()  # Frees the room that the duplicates took.

    def tables(self, weights: Array) -> tuple[list[Array], Array]:
        """`[columns, labels]` weights as the network's two tables, and its bias."""
        unigrams = weights[: self.vocabulary_size].copy()
        unigrams[PAD] = 0
        bigrams = np.zeros((self.buckets, weights.shape[1]), np.float32)
        bigrams[self._occurring] = weights[self.vocabulary_size :]
        return [unigrams, bigrams], weights[PAD]

    def _pairs(self, ids: NDArray[np.int32]) -> NDArray[np.int64]:
        buckets: NDArray[np.int64] = np.roll(ids, 1).astype(np.int64) * BIGRAM_FACTOR + ids
        return buckets & self.buckets - 1


def _is_mostly_runs(tokens: Tokens, lexicon: Lexicon) -> bool:
    if lexicon.cutting.longest_run == 1:
        return False
    ids = tokens.ids[:: len(tokens.ids) // 1_000 + 1].tolist()
    return 2 * sum(is_unspaced(lexicon.vocabulary[n], lexicon.cutting) for n in ids) > len(ids)


def _ended(tokens: Tokens) -> NDArray[np.int32]:
    """Every row's ids with a pad after each, which marks the next row's start too."""
    return np.insert(tokens.flat(), np.cumsum(tokens.lengths), PAD)
