"""Parsed JSON values as an Arrow array of the type chosen for them, without importing pandas."""

import json
from itertools import accumulate, chain
from typing import Any

import numpy as np
import pyarrow as pa

from batchcls.tables.arrays import int32_array, string_array

_NUMBERS = {pa.int64(): np.int64, pa.float64(): np.float64}


def json_array(values: list[Any], kind: pa.DataType) -> pa.Array:
    """Where the type is text and a value is not, the array holds the value's JSON."""
    validity = _bits([value is not None for value in values])
    children = None
    if pa.types.is_struct(kind):
        buffers = []
        children = [
            json_array([(value or {}).get(field.name) for value in values], field.type)
            for field in kind
        ]
    elif pa.types.is_list(kind):
        lists = [value or [] for value in values]
        buffers = int32_array([0, *accumulate(map(len, lists))]).buffers()[1:]
        children = [json_array(list(chain.from_iterable(lists)), kind.value_type)]
    elif pa.types.is_boolean(kind):
        buffers = [_bits([bool(value) for value in values])]
    elif kind in _NUMBERS:
        numbers = np.array([0 if value is None else value for value in values], _NUMBERS[kind])
        buffers = [pa.py_buffer(numbers)]
    else:
        buffers = string_array([_text(value) for value in values]).buffers()[1:]
    return pa.Array.from_buffers(kind, len(values), [validity, *buffers], children=children)


def _bits(flags: list[bool]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(np.array(flags, bool), bitorder="little"))


def _text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
