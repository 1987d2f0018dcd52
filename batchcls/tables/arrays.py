"""Arrow arrays to and from plain memory.

`pa.array`, `pa.scalar`, `to_numpy` and Python values passed to compute functions all import pandas
where it is installed, which would double the time of a small run. These do not.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray


def string_array(values: Sequence[str]) -> pa.StringArray:
    encoded = [value.encode() for value in values]
    offsets = np.zeros(len(values) + 1, np.int32)
    np.cumsum(np.fromiter(map(len, encoded), np.int32, len(values)), out=offsets[1:])
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(values), buffers)


def int32_array(values: ArrayLike) -> pa.Int32Array:
    numbers = np.ascontiguousarray(values, np.int32)
    return pa.Array.from_buffers(pa.int32(), len(numbers), [None, pa.py_buffer(numbers)])


def string_offsets(strings: pa.StringArray) -> NDArray[np.int32]:
    """Where each string starts in the array's data, and where the last one ends."""
    return np.frombuffer(strings.buffers()[1], np.int32, len(strings) + 1, 4 * strings.offset)


def text_slices(strings: pa.StringArray, size: int) -> list[slice]:
    """Runs of rows with about `size` bytes each; at least one run."""
    offsets = string_offsets(strings)
    cuts = offsets.searchsorted(range(offsets[0], offsets[-1], size)[1:]).tolist()
    return [slice(*ends) for ends in pairwise([0, *sorted({*cuts, len(strings)})])]
