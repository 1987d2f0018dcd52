"""Committing to an Iceberg table. A property, which outlasts snapshots, names the ledger."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, Final, cast

import pyarrow as pa
from pyiceberg import manifest, typedef
from pyiceberg.catalog import Catalog
from pyiceberg.conversions import to_bytes
from pyiceberg.exceptions import (
    CommitFailedException,
    NoSuchNamespaceError,
    TableAlreadyExistsError,
)
from pyiceberg.partitioning import partition_record_value
from pyiceberg.table import Transaction
from pyiceberg.table.locations import load_location_provider
from pyiceberg.table.snapshots import Operation, ancestors_of

from batchcls.errors import OutputError, UsageError
from batchcls.options import spelt
from batchcls.scoring.lakehouse.iceberg_columns import lasting_columns, reshape
from batchcls.scoring.lakehouse.target import MARK, Bounds, NewFile, Record, Target
from batchcls.tables.lakehouse.iceberg import (
    ADVICE,
    Files,
    IcebergSnapshot,
    TableName,
    columns_of,
    load_iceberg,
    partition_of,
)
from batchcls.tables.lakehouse.snapshot import DataFile, Partition, Snapshot, library_errors
from batchcls.tables.nesting import nested_names, path_of, selected

LEDGER_PROPERTY = f"{MARK}.ledger"
FORMAT_VERSION: Final = 2


class IcebergTarget(Target):
    snapshot: IcebergSnapshot | None

    def __init__(self, uri: str) -> None:
        self._name = TableName.of(uri)
        self.name, self.snapshot = str(self._name), load_iceberg(self._name)
        self.ledger_number = None
        if held := self.snapshot:
            self.root = held.locations[held.table.location()]
            self.lasting_columns = lasting_columns(held.table.metadata)
            if number := held.table.properties.get(LEDGER_PROPERTY):
                self.ledger_number = int(number)

    def changes(self) -> Iterator[Record | None]:
        assert self.snapshot
        table = self.snapshot.table
        for each in ancestors_of(table.current_snapshot(), table.metadata):
            if not each.summary or each.summary.operation != Operation.REPLACE:
                record = each.summary.additional_properties.get(MARK) if each.summary else None
                yield json.loads(record) if record else None

    def begin(
        self, source: Snapshot, schema: pa.Schema, removed: Sequence[DataFile], replaces_all: bool
    ) -> None:
        assert isinstance(source, IcebergSnapshot)
        self._removed = [] if replaces_all else removed  # Those go before the schema changes.
        if self.snapshot and self.snapshot.table.format_version > FORMAT_VERSION:
            raise OutputError(
                f"pyiceberg cannot write {self} in its format version. Write to another."
            )
        kept_fields = set(schema.names).difference(source.columns)
        if name := min(kept_fields.intersection(nested_names(schema)), default=None):
            outer = path_of(source.schema, name)[0]
            raise UsageError(
                f"Iceberg cannot tell a column {name!r} from that field of {outer!r}, which {self} "
                f"gets too. Pass {spelt('keep', outer)} in its place."
            )
        advice = f"Check the catalogue, your access and {spelt('keep')}; or write to a new table."
        with library_errors(OutputError, f"prepare {self}", advice):
            if self.snapshot:
                self._change = self._changed(source, schema, replaces_all)
            else:
                self._change = self._created(schema)
            if not self._change.table_metadata.spec().fields:
                with self._change.update_spec() as spec:
                    for field in source.partitioning:
                        spec.add_field(*field)
            metadata = self._change.table_metadata
            self._schema, self._spec = metadata.schema(), metadata.spec()
            self._data_path = load_location_provider(
                metadata.location, metadata.properties
            ).data_path
            files = Files(self._change._table)  # A table that is only staged has no other name.
            self.root, self.data_folder = files[metadata.location], files[self._data_path]
        columns = columns_of(self._schema, {})
        self.stored_schema = pa.schema(columns[name].field(with_ids=True) for name in schema.names)

    def split(self, rows: pa.Table) -> Iterator[tuple[Partition, pa.Table]]:
        (batch,) = rows.combine_chunks().to_batches()
        keys = {}
        for field in self._spec.fields:
            (values,) = selected(batch, [str(self._schema.find_column_name(field.source_id))])
            transform = field.transform.pyarrow_transform(self._schema.find_type(field.source_id))
            key = transform(values)
            keys[str(field.field_id)] = getattr(key, "storage", key)  # Arrow cannot group UUIDs.
        numbered = pa.table(keys | {"row": pa.arange(0, len(batch))})
        groups = numbered.group_by(list(keys), use_threads=False).aggregate([("row", "list")])
        for numbers, found in zip(
            groups["row_list"], groups.select(list(keys)).to_pylist(), strict=True
        ):
            values = [
                partition_record_value(field, value, self._schema)
                for field, value in zip(self._spec.fields, found.values(), strict=True)
            ]
            yield (
                partition_of(typedef.Record(*values), self._spec, self._schema),
                rows.take(numbers.values),
            )

    def commit(self, added: Sequence[NewFile], record: Record) -> str:
        update = self._change.update_snapshot({MARK: json.dumps(record)})
        with library_errors(OutputError, f"commit to {self}", ADVICE):
            with update.overwrite() if self._removed else update.merge_append() as snapshot:
                for new in added:
                    snapshot.append_data_file(self._data_file(new))
                for file in self._removed:
                    snapshot.delete_data_file(file.entry.file)
            self._change.set_properties({LEDGER_PROPERTY: str(record["ledger"])})
            try:
                self._change.commit_transaction()
            except (_Conflict, CommitFailedException, TableAlreadyExistsError):
                # A request that is sent again, its answer lost, meets its own commit.
                now = self._name.catalog.load_table(self._name.table)
                if not now.snapshot_by_id(snapshot.snapshot_id):
                    raise self.busy() from None
        return str(snapshot.snapshot_id)

    def _created(self, schema: pa.Schema) -> Transaction:
        catalog, name = self._name.catalog, self._name.table
        try:
            return catalog.create_table_transaction(name, schema)
        except NoSuchNamespaceError:
            catalog.create_namespace_if_not_exists(name.rpartition(".")[0])
            return catalog.create_table_transaction(name, schema)
        except TableAlreadyExistsError:
            raise self.busy() from None

    def _changed(
        self, source: IcebergSnapshot, schema: pa.Schema, replaces_all: bool
    ) -> Transaction:
        assert self.snapshot
        self.snapshot.table.catalog = cast(Catalog, _WithoutRetries(self._name.catalog))
        change = self.snapshot.table.transaction()
        change.upgrade_table_version(FORMAT_VERSION)
        if replaces_all and self.files:
            with change.update_snapshot().overwrite() as snapshot:
                for file in self.files:
                    snapshot.delete_data_file(file.entry.file)
        reshape(change, self.snapshot, source, schema)
        return change

    def _data_file(self, file: NewFile) -> manifest.DataFile:
        fields: dict[Any, Bounds] = {
            self._schema.find_field(name): bounds for name, bounds in file.bounds.items()
        }
        return manifest.DataFile.from_args(
            content=manifest.DataFileContent.DATA,
            file_path=f"{self._data_path}/{file.relative}",
            file_format=manifest.FileFormat.PARQUET,
            partition=file.partition.values,
            record_count=file.rows,
            file_size_in_bytes=file.size,
            column_sizes={},  # Optional, but pyiceberg's `inspect.entries` fails without it.
            value_counts={field.field_id: file.rows for field in fields},
            null_value_counts={field.field_id: b.nulls for field, b in fields.items()},
            lower_bounds={f.field_id: to_bytes(f.field_type, b.least) for f, b in fields.items()},
            upper_bounds={f.field_id: to_bytes(f.field_type, b.most) for f, b in fields.items()},
            spec_id=self._spec.spec_id,
        )


class _Conflict(Exception):
    pass


class _WithoutRetries:
    """A catalogue that hides a conflict from pyiceberg, which would either put this commit on top
    of one that it has not seen, or delete its manifests though it may have gone through."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def __getattr__(self, name: str) -> Any:
        return getattr(self._catalog, name)

    def commit_table(self, *change: Any) -> Any:
        try:
            return self._catalog.commit_table(*change)
        except CommitFailedException as error:
            raise _Conflict from error
