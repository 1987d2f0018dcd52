"""Giving an Iceberg table the columns of a run, within what its past partitions allow."""

from contextlib import suppress

import pyarrow as pa
from pyiceberg.exceptions import ValidationError
from pyiceberg.table import Transaction
from pyiceberg.table.metadata import TableMetadata

from batchcls.errors import OutputError
from batchcls.tables.lakehouse.iceberg import IcebergSnapshot, columns_of, source_columns


def reshape(
    change: Transaction, target: IcebergSnapshot, source: IcebergSnapshot, schema: pa.Schema
) -> None:
    """Leaves it without partitions if they are not those of `source`."""
    _follow_renames(change, source, schema)
    for field in _misfits(change, schema):
        if field.name in schema.names:  # If it can be widened, it stays the column that it was.
            with suppress(ValidationError, ValueError), change.update_schema() as columns:
                columns.union_by_name(pa.schema([schema.field(field.name)]))
    misfits = {field.name for field in _misfits(change, schema)}
    lasting = lasting_columns(change.table_metadata)
    if retyped := misfits.intersection(lasting, schema.names):
        raise OutputError(
            f"{target} is or was partitioned by {min(retyped)!r}, whose type Iceberg cannot "
            f"change to that of {source}. Write to a new table, or drop this one."
        )
    if target.partitioning != source.partitioning:
        with change.update_spec() as spec:
            for *_, name in target.partitioning:
                spec.remove_field(name)
    with change.update_schema(allow_incompatible_changes=True) as columns:
        for name in misfits:
            if name in lasting:
                columns.make_column_optional(name)
            else:
                columns.delete_column(name)
    with change.update_schema() as columns:
        columns.union_by_name(schema)
    with change.update_schema() as columns:
        for name in reversed(schema.names):
            columns.move_first(name)


def lasting_columns(table: TableMetadata) -> list[str]:
    """A table never forgets a partitioning, and readers fail on one whose column is gone."""
    return source_columns(table.partition_specs, table.schema())


def _follow_renames(change: Transaction, source: IcebergSnapshot, schema: pa.Schema) -> None:
    """A partition keeps its name when its column gets another, and no other column may have it."""
    table = change.table_metadata
    held, wanted = set(columns_of(table.schema(), {})), set(schema.names)
    sources = {f.name: f.source_id for spec in table.partition_specs for f in spec.fields}
    with change.update_schema() as columns:
        for new, _, name in source.partitioning:
            old = table.schema().find_column_name(sources[name]) if name in sources else None
            if old in held - wanted and new in wanted - held:
                columns.rename_column(str(old), new)


def _misfits(change: Transaction, schema: pa.Schema) -> list[pa.Field]:
    wanted = dict(zip(schema.names, schema.types, strict=True))
    held = (column.field() for column in columns_of(change.table_metadata.schema(), {}).values())
    return [field for field in held if wanted.get(field.name) != field.type]
