"""Parquet's legacy INT96 timestamps."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq


def with_int96_in_utc(file: pq.ParquetReader) -> pa.Schema:
    """The file's columns. Spark and Hive mean an instant by INT96, but Arrow gives it no zone."""
    stored = file.metadata.schema
    is_int96 = [stored.column(index).physical_type == "INT96" for index in range(len(stored))]
    if not any(is_int96):
        return file.schema_arrow.remove_metadata()
    leaves = iter(is_int96)
    return pa.schema([_zoned(field, leaves) for field in file.schema_arrow])


def _zoned(field: pa.Field, is_int96: Iterator[bool]) -> pa.Field:
    """Takes one flag for each leaf of the field, in Parquet's order."""
    kind = field.type
    storage = getattr(kind, "storage_type", kind)
    children = [_zoned(storage.field(index), is_int96) for index in range(storage.num_fields)]
    if not children:
        if next(is_int96) and pa.types.is_timestamp(kind):
            kind = pa.timestamp("us", kind.tz or "UTC")
    elif pa.types.is_struct(kind):
        kind = pa.struct(children)
    elif pa.types.is_map(kind):
        kind = pa.map_(*children[0].type)
    elif pa.types.is_list(kind):
        kind = pa.list_(children[0])
    return field.with_type(kind)
