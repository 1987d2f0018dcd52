"""The Parquet types that Arrow has no type of its own for."""

import json
from collections.abc import Iterator
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq

from batchcls.errors import InputError
from batchcls.options import spelt

# A column's metadata names, under this key, the Parquet type that its Arrow type does not show.
_HIDDEN_TYPE = b"batchcls.parquet_type"
_UTC_TIME, _LOCAL_TIME = "TIMETZ", "TIME"
_UNWRITABLE = ("Interval", "Geometry", "Geography", "BSON")


def arrow_schema(file: pq.ParquetReader) -> pa.Schema:
    """The file's columns, as they are to be carried."""
    footer = file.metadata
    leaves = [footer.schema.column(index) for index in range(len(footer.schema))]
    has_variants = "(Variant" in str(footer.schema)  # Only leaves can be asked for their type.
    geometries = _geoparquet_columns(footer)
    columns, remaining = [], iter(leaves)
    for field in file.schema_arrow:
        hidden: set[str] = {"GEOMETRY"} if field.name in geometries else set()
        field = _adjusted(field, remaining, hidden, has_variants)
        notes = {k: v for k, v in (field.metadata or {}).items() if k != _HIDDEN_TYPE}
        if hidden:
            notes[_HIDDEN_TYPE] = " and ".join(sorted(hidden))
        columns.append(field.with_metadata(notes) if notes else field.remove_metadata())
    return pa.schema(columns)


def with_hidden_type(field: pa.Field, name: str | None) -> pa.Field:
    return field.with_metadata({_HIDDEN_TYPE: name}) if name else field


def refuse_unwritable(carried: pa.Schema, where: object) -> None:
    """A file's times are either all in UTC or all local."""
    for field in carried:
        kind = _hidden_type(field)
        is_mixed = kind == _LOCAL_TIME and has_utc_times(carried)
        if is_mixed or kind not in ("", _UTC_TIME, _LOCAL_TIME):
            beside = f" beside a {_UTC_TIME} column" if is_mixed else ""
            raise InputError(
                f"{where}: column {field.name!r} is of type {kind}, which cannot be written"
                f"{beside}. Name the other columns with {spelt('keep')}, or convert it to text."
            )


def has_utc_times(schema: pa.Schema) -> bool:
    return _UTC_TIME in map(_hidden_type, schema)


def _hidden_type(field: pa.Field) -> str:
    return str((field.metadata or {}).get(_HIDDEN_TYPE, b"").decode())


def _geoparquet_columns(footer: pq.FileMetaData) -> set[str]:
    with suppress(KeyError, TypeError, ValueError):
        return set(json.loads((footer.metadata or {})[b"geo"])["columns"])
    return set()


def _adjusted(
    field: pa.Field, leaves: Iterator[pq.ColumnSchema], hidden: set[str], has_variants: bool
) -> pa.Field:
    """Takes each leaf of the field, in Parquet's order, and adds the types that `hidden` lacks."""
    kind = field.type
    storage = getattr(kind, "storage_type", kind)
    children = [
        _adjusted(storage.field(index), leaves, hidden, has_variants)
        for index in range(storage.num_fields)
    ]
    names = {child.name for child in children}
    if has_variants and "metadata" in names and names <= {"metadata", "value", "typed_value"}:
        hidden.add("VARIANT")
    if not children:
        kind = _leaf_type(kind, next(leaves), hidden)
    elif all(child.equals(storage.field(index)) for index, child in enumerate(children)):
        return field
    elif pa.types.is_struct(kind):
        kind = pa.struct(children)
    elif pa.types.is_map(kind):
        kind = pa.map_(*children[0].type)
    elif pa.types.is_list(kind):
        kind = pa.list_(children[0])
    return field.with_type(kind)


def _leaf_type(kind: pa.DataType, leaf: pq.ColumnSchema, hidden: set[str]) -> pa.DataType:
    if leaf.physical_type == "INT96" and pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz or "UTC")  # Spark and Hive mean an instant by it.
    logical = json.loads(leaf.logical_type.to_json())
    if logical["Type"] == "Enum" and kind == pa.binary():
        return pa.string()
    if logical["Type"] == "Time":
        hidden.add(_UTC_TIME if logical["isAdjustedToUTC"] else _LOCAL_TIME)
    elif logical["Type"] in _UNWRITABLE:
        hidden.add(logical["Type"].upper())
    return kind
