"""Arrow arrays to and from plain memory.

`pa.array`, `pa.scalar`, `to_numpy` and Python values passed to compute functions all import pandas
where it is installed, which would double the time of a small run. These do not.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

Mask = NDArray[np.bool_]
Numbers = NDArray[Any]


def string_array(values: Sequence[str]) -> pa.StringArray:
    encoded = [value.encode() for value in values]
    offsets = np.zeros(len(values) + 1, np.int32)
    np.cumsum(np.fromiter(map(len, encoded), np.int32, len(values)), out=offsets[1:])
    return strings_of(offsets, b"".join(encoded))


def strings_of(
    offsets: Numbers, content: Numbers | bytes, validity: pa.Buffer | None = None
) -> pa.StringArray:
    """Without a copy."""
    buffers = [validity, pa.py_buffer(offsets), pa.py_buffer(content)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def scratch(size: int, kind: type[Any]) -> NDArray[Any]:
    """Like `np.empty`, from Arrow's pool, which does not give its pages back after every batch."""
    return np.frombuffer(pa.allocate_buffer(size * np.dtype(kind).itemsize), kind)


def int32_array(values: ArrayLike) -> pa.Int32Array:
    return from_numpy(np.asarray(values, np.int32))


def from_numpy(values: NDArray[Any], valid: Mask | None = None) -> pa.Array:
    buffers = [_validity(valid), pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def list_array(items: pa.Array, sizes: NDArray[np.intp], valid: Mask) -> pa.Array:
    offsets = np.zeros(len(sizes) + 1, np.int32)
    sizes.cumsum(out=offsets[1:])
    buffers = [_validity(valid), pa.py_buffer(offsets)]
    return pa.Array.from_buffers(pa.list_(items.type), len(sizes), buffers, children=[items])


def _validity(valid: Mask | None) -> pa.Buffer | None:
    return None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))


def string_offsets(strings: pa.StringArray) -> NDArray[np.int32]:
    """Where each string starts in the array's data, and where the last one ends."""
    return np.frombuffer(strings.buffers()[1], np.int32, len(strings) + 1, 4 * strings.offset)


def string_buffers(strings: pa.StringArray) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    """Its data and its offsets. Always read-only, as numba would compile a loop for each kind."""
    content, offsets = np.frombuffer(strings.buffers()[2] or b"", np.uint8), string_offsets(strings)
    content.flags.writeable = offsets.flags.writeable = False
    return content, offsets


def text_slices(strings: pa.StringArray, size: int) -> list[slice]:
    """Runs of rows with about `size` bytes each; at least one run."""
    offsets = string_offsets(strings)
    cuts = offsets.searchsorted(range(offsets[0], offsets[-1], size)[1:]).tolist()
    return [slice(*ends) for ends in pairwise([0, *sorted({*cuts, len(strings)})])]


def rows_by_chunk(texts: pa.ChunkedArray, rows: Numbers) -> Iterator[pa.StringArray]:
    """These rows, which are in order. Arrow's own `take` would first join all the chunks."""
    start = 0
    for chunk in texts.chunks:
        first, last = rows.searchsorted([start, start + len(chunk)])
        yield chunk.take(from_numpy(rows[first:last] - start))
        start += len(chunk)


def take(texts: pa.ChunkedArray, rows: Numbers) -> pa.StringArray:
    return pa.concat_arrays([pa.nulls(0, pa.string()), *rows_by_chunk(texts, rows)])
