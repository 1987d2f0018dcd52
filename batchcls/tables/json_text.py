"""Any column as JSON, without a step in Python for each row."""

import json
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from batchcls.tables.arrays import string_array, string_buffers
from batchcls.tables.columns import decoded
from batchcls.tables.nesting import is_list, relisted


def as_json(values: pa.Array) -> pa.StringArray:
    """Null where the value is null or not a number. Times and decimals become strings."""
    values = decoded(values)
    kind = values.type
    if pa.types.is_struct(kind):
        return _objects(values)
    if pa.types.is_map(kind):
        return as_json(values.cast(pa.list_(kind.field(0).type)))
    if is_list(kind):
        items = relisted(values, _filled(as_json(values.flatten())))
        return joined("[", pc.binary_join(items, _text(", ")), "]")
    if pa.types.is_floating(kind):
        shown = pc.if_else(pc.is_finite(values), values.cast(pa.string()), pa.nulls(1, "string")[0])
        return pc.replace_substring_regex(shown, r"^(-?\d+)$", r"\1.0")
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return values.cast(pa.string())
    return joined('"', _escaped(as_strings(values)), '"')


def as_strings(values: pa.Array) -> pa.StringArray:
    """Of a type that holds no other."""
    if not isinstance(values, pa.ExtensionArray):
        with suppress(pa.ArrowException):
            return values.cast(pa.string())
    return pa.array([_shown(value) for value in values.to_pylist()], pa.string())


def joined(*parts: str | pa.Array) -> pa.StringArray:
    given = (_text(part) if isinstance(part, str) else part for part in parts)
    return pc.binary_join_element_wise(*given, _text(""))


def _objects(values: pa.StructArray) -> pa.StringArray:
    parts: list[str | pa.Array] = [pa.repeat(_text("{"), len(values))]
    for number, (field, column) in enumerate(zip(values.type, values.flatten(), strict=True)):
        key = json.dumps(field.name, ensure_ascii=False)
        parts += [f"{', ' * bool(number)}{key}: ", _filled(as_json(column))]
    objects = joined(*parts, "}")
    return (
        pc.if_else(values.is_valid(), objects, pa.nulls(1, "string")[0])
        if values.null_count
        else objects
    )


def _escaped(texts: pa.StringArray) -> pa.StringArray:
    content, offsets = string_buffers(texts)
    codes = content[offsets[0] : offsets[-1]]
    for code in [*b'\\"', *np.unique(codes[codes < 0x20])]:  # The backslash first.
        if code in codes:
            texts = pc.replace_substring(texts, chr(code), json.dumps(chr(code))[1:-1])
    return texts


def _filled(values: pa.StringArray) -> pa.StringArray:
    return values.fill_null(_text("null"))


def _text(value: str) -> pa.StringScalar:
    return string_array([value])[0]


def _shown(value: Any) -> str | None:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return None if value is None else str(value)
