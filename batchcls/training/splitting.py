"""Setting validation rows aside."""

import unicodedata
import zlib

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

SHARE = 0.1
MOST_ROWS = 10_000


def choose_validation(
    texts: pa.ChunkedArray, truth: sparse.csr_array, seed: int
) -> NDArray[np.bool_]:
    """A like share of every class. Copies of a text stay together; a lone text is trained on."""
    _, firsts, copy_of = np.unique(_fingerprints(texts), return_index=True, return_inverse=True)
    rarity = 1 / np.maximum(truth.sum(0), 1)
    strata = (truth[firsts] * rarity).tocsr().argmax(1)  # Of several labels, the rarest.
    share = min(SHARE, MOST_ROWS / len(texts))
    random = np.random.default_rng(seed)
    is_held = np.zeros(len(firsts), bool)
    for stratum in np.unique(strata):
        members = random.permutation(np.flatnonzero(strata == stratum))
        is_held[members[: min(max(1, round(share * len(members))), len(members) - 1)]] = True
    held: NDArray[np.bool_] = is_held[copy_of]
    return held


def _fingerprints(texts: pa.ChunkedArray) -> NDArray[np.uint32]:
    """Copies may differ in case or spacing. A collision only keeps two texts on one side."""
    plain = (
        b"".join(unicodedata.normalize("NFKC", text).casefold().encode().split())
        for chunk in texts.chunks
        for text in chunk.to_pylist()
    )
    return np.fromiter(map(zlib.crc32, plain), np.uint32, len(texts))
