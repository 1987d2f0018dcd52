"""Telling which texts are copies of one another, though each has its own link or ticket number."""

import hashlib
import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from batchcls.parallel import granted_cores, ordered_map
from batchcls.tables.arrays import rows_by_chunk

Fingerprints = NDArray[np.uint64]

LINK = r"(?i:https?://|www\.|[a-z0-9.-]+\.[a-z]{2,}/)[!-~]+"
# Models store a sketch of these fingerprints, so a change here blinds `share_seen` to older ones.
_TAGS = r"^(?:\s*(?:\pL{1,4}\s?:\s|\pL{2}:|\[[^\]]{1,20}\]))+"  # Such as Re: and [EXT].
_ADDRESSES = rf"{LINK}|[\w.+-]*@[\w.-]+"
_NUMBERS_AND_MARKS = r"[a-z]*[0-9][a-z0-9]*|[^\pL\pM\p{So}]"
LEAST_LEFT = 0.25  # Of a text that is mostly numbers, the numbers are what it says.

MOST_COUNTERS = 8_192
MOST_ROWS_TESTED = 50_000
CHANCE = 3.0  # Standard errors.


def fingerprints(texts: pa.ChunkedArray) -> Fingerprints:
    """Equal for texts that differ only in case, spacing, punctuation, addresses and numbers."""
    parts = ordered_map(_fingerprints, texts.chunks, granted_cores())
    return np.frombuffer(b"".join(parts), "<u8")


def _fingerprints(texts: pa.StringArray) -> bytes:
    folded = pc.utf8_lower(pc.utf8_normalize(texts, "NFKC"))
    own = pc.replace_substring_regex(folded, f"{_ADDRESSES}|{_TAGS}", "")
    words = pc.replace_substring_regex(own, _NUMBERS_AND_MARKS, "")
    has_words = pc.greater(pc.binary_length(words), pc.multiply(pc.binary_length(own), LEAST_LEFT))
    kept = pc.if_else(has_words, words, folded)
    return b"".join(
        hashlib.blake2b(text, digest_size=8).digest() for text in kept.cast(pa.binary()).to_pylist()
    )


def lowest_distinct(keys: NDArray[np.float64], texts: Fingerprints, count: int) -> NDArray[np.intp]:
    """The rows with the lowest keys, in that order, and of copies only the first."""
    order = keys.argsort()
    return order[np.sort(np.unique(texts[order], return_index=True)[1])[:count]]


def sketch(texts: Fingerprints) -> list[int]:
    """Each text adds 1 or -1 to one counter. Too coarse to tell of any one whether it is there."""
    distinct = np.unique(texts)
    size = min(len(distinct) // 2 + 1, MOST_COUNTERS)
    counters, signs = _places(distinct, size)
    return list(np.bincount(counters, signs, size).astype(int).tolist())


def share_seen(texts: pa.ChunkedArray, seen: list[int]) -> float:
    """About what share of the distinct texts went into a sketch; 0 unless chance is ruled out."""
    if not seen:
        return 0.0
    rows = np.arange(0, len(texts), math.ceil(len(texts) / MOST_ROWS_TESTED))
    sample = pa.chunked_array(rows_by_chunk(texts, rows), pa.string())
    counters, signs = _places(np.unique(fingerprints(sample)), len(seen))
    share = float((np.array(seen)[counters] * signs).mean())
    error = math.sqrt(np.square(seen).mean() / len(signs))
    return round(min(share, 1.0), 2) if share > CHANCE * error else 0.0


def _places(texts: Fingerprints, size: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    return ((texts >> 1) % size).astype(np.intp), (texts & 1).astype(np.intp) * 2 - 1
