"""Fields inside a column, by dotted names such as `payload.body`."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from batchcls.tables.arrays import int32_array

_NOT_VIEWS = {pa.string_view().id: pa.string(), pa.binary_view().id: pa.binary()}
_LISTS = (
    pa.ListType,
    pa.LargeListType,
    pa.ListViewType,
    pa.LargeListViewType,
    pa.FixedSizeListType,
)


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, _LISTS)


def relisted(lists: pa.Array, items: pa.Array) -> pa.ListArray:
    """The same lists, with these in place of their flattened items."""
    lengths = pc.list_value_length(lists).cast(pa.int32()).fill_null(int32_array([0])[0])
    offsets = np.cumulative_sum(np.from_dlpack(lengths), include_initial=True)
    return pa.ListArray.from_arrays(int32_array(offsets), items, mask=lists.is_null())


def path_of(fields: Iterable[pa.Field], name: str) -> list[str]:
    """The column and the fields in it that a name leads to, or nothing. Names may hold dots.

    A column without a type, such as a JSON field that is always null, may have any field.
    """
    fields = list(fields)
    if any(field.name == name for field in fields):
        return [name]
    for field in fields:
        if name.startswith(f"{field.name}."):
            rest = name[len(field.name) + 1 :]
            if inner := [rest] if field.type == pa.null() else path_of(_inside(field.type), rest):
                return [field.name, *inner]
    return []


def nested_names(fields: Iterable[pa.Field]) -> Iterator[str]:
    for field in fields:
        inside = _inside(field.type)
        names = [*(each.name for each in inside), *nested_names(inside)]
        yield from (f"{field.name}.{name}" for name in names)


def outer_columns(schema: pa.Schema, names: Iterable[str]) -> list[str]:
    """The columns that must be read to have these."""
    own = set(schema.names)
    return list(dict.fromkeys(name if name in own else path_of(schema, name)[0] for name in names))


def selected(batch: pa.RecordBatch, names: Sequence[str]) -> pa.RecordBatch:
    if set(names) <= set(batch.schema.names):
        return batch if batch.schema.names == names else batch.select(names)
    paths = (path_of(batch.schema, name) for name in names)
    return pa.record_batch([reduce(_field, rest, batch[top]) for top, *rest in paths], list(names))


def field_named(schema: pa.Schema, name: str) -> pa.Field:
    if schema.get_field_index(name) >= 0:
        return schema.field(name)
    top, *rest = path_of(schema, name)
    return pa.field(name, reduce(_field, rest, pa.nulls(0, schema.field(top).type)).type)


def without_views(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Arrow can neither filter nor take from the strings that polars has."""
    fields = [field.with_type(_without_views(field.type)) for field in batch.schema]
    return batch if fields == list(batch.schema) else batch.cast(pa.schema(fields))


def _without_views(kind: pa.DataType) -> pa.DataType:
    fields = [kind.field(index) for index in range(kind.num_fields)]
    inner = [field.with_type(_without_views(field.type)) for field in fields]
    if inner == fields:
        return _NOT_VIEWS.get(kind.id, kind)
    if pa.types.is_map(kind):
        return pa.map_(*inner[0].type)
    return pa.large_list(inner[0]) if is_list(kind) else pa.struct(inner)


def _inside(kind: pa.DataType) -> list[pa.Field]:
    return (
        _inside(kind.value_type)
        if is_list(kind)
        else list(kind)
        if pa.types.is_struct(kind)
        else []
    )


def _field(values: pa.Array, name: str) -> pa.Array:
    """Of a list of objects, a list of each one's field."""
    if is_list(values.type):
        return relisted(values, _field(values.flatten(), name))
    return values if values.type == pa.null() else pc.struct_field(values, [name])
