"""An Iceberg table's current snapshot, through `pyiceberg`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg import manifest, types
from pyiceberg.catalog import Catalog, load_catalog
from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError, ValidationError
from pyiceberg.io.pyarrow import PyArrowFileIO, schema_to_pyarrow
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema, index_by_id
from pyiceberg.table import FileScanTask, Table
from pyiceberg.table.deletion_vector import deletion_vectors_from_puffin_file
from pyiceberg.table.name_mapping import MappedField
from pyiceberg.table.puffin import PuffinFile
from pyiceberg.transforms import IdentityTransform
from pyiceberg.typedef import Record

from batchcls.errors import InputError, UsageError
from batchcls.storage.location import Location
from batchcls.storage.stores import Store, stream
from batchcls.tables.formats.base import explaining_failures
from batchcls.tables.lakehouse.columns import Column, field_id
from batchcls.tables.lakehouse.snapshot import (
    DataFile,
    Partition,
    Positions,
    Snapshot,
    library_errors,
    refusal,
)

ADVICE = "Check the catalogue in .pyiceberg.yaml or PYICEBERG_CATALOG__*, and your access."
DELETE_FILES_HELD = 16  # One may speak of every data file in its partition.
OF_VERSION_3 = (  # Which pyiceberg reads, but cannot write.
    types.GeographyType,
    types.GeometryType,
    types.TimestampNanoType,
    types.TimestamptzNanoType,
    types.UnknownType,
)
_NAME = re.compile(r"(?i:iceberg)://(?P<catalog>[^/@:?]+)/(?P<table>[^/.?]+(\.[^/.?]+)+)/?")


@dataclass(frozen=True)
class TableName:
    catalog_name: str
    table: str

    @classmethod
    def of(cls, uri: str) -> "TableName":
        if not (parts := _NAME.fullmatch(uri)):
            raise UsageError("Name an Iceberg table as iceberg://CATALOG/namespace.table.")
        return cls(parts["catalog"], parts["table"])

    def __str__(self) -> str:
        return f"iceberg://{self.catalog_name}/{self.table}"

    @cached_property
    def catalog(self) -> Catalog:
        return load_catalog(self.catalog_name)


def load_iceberg(name: TableName) -> "IcebergSnapshot | None":
    with library_errors(InputError, f"read {name}", ADVICE):
        try:
            return IcebergSnapshot(name, name.catalog.load_table(name.table))
        except (NoSuchTableError, NoSuchNamespaceError):
            return None
        except ValidationError as error:
            if "variant" not in str(error):  # pyiceberg has no error of its own for it.
                raise
            raise refusal(name, "a VARIANT column") from None


class Files:
    """Finds a table's files, with the credentials that its catalogue gave."""

    def __init__(self, table: Table) -> None:
        self._io = PyArrowFileIO(table.io.properties)

    def __getitem__(self, uri: str) -> Location:
        scheme, host, path = self._io.parse_location(uri, self._io.properties)
        if scheme == "file":
            return Location.of(path)
        fs = self._io.fs_by_scheme(scheme, host)
        return Location(fs, path, uri, _TableStore(fs))


class _TableStore(Store):
    def upload(self, source: Path, path: str, temporary: str) -> None:
        stream(source, self.fs, path)  # No one reads it before a commit names it.


def columns_of(schema: Schema, aliases: dict[int, tuple[str, ...]]) -> dict[str, Column]:
    def stored_as(field: pa.Field) -> tuple[int | None, tuple[str, ...]]:
        number = field_id(field)
        return number, aliases.get(number or 0, ())

    return {field.name: Column.of(field, stored_as) for field in schema_to_pyarrow(schema)}


def partition_of(values: Record, spec: PartitionSpec, schema: Schema) -> Partition:
    kinds = (field.field_type for field in spec.partition_type(schema).fields)
    spelt = {
        field.name: None if values[n] is None else field.transform.to_human_string(kind, values[n])
        for n, (field, kind) in enumerate(zip(spec.fields, kinds, strict=True))
    }
    return Partition.of(spelt, values)


def source_columns(specs: Iterable[PartitionSpec], schema: Schema) -> list[str]:
    """Those that the partitions come from, or that hold a field which they come from."""
    sources = {field.source_id for spec in specs for field in spec.fields}
    return [
        each.name for each in schema.fields if not sources.isdisjoint(index_by_id(Schema(each)))
    ]


class IcebergSnapshot(Snapshot):
    kind = "Iceberg"

    def __init__(self, name: TableName, table: Table) -> None:
        self.table, self.locations = table, Files(table)
        self.name = self.address = str(name)
        self._schema, self._spec, self._specs = table.schema(), table.spec(), table.specs()
        current = table.current_snapshot()
        self.id = str(table.metadata.table_uuid)
        self.version = str(current.snapshot_id) if current else None
        self.columns = columns_of(self._schema, dict(_aliases(table.name_mapping() or [])))
        self.unwritable = {
            column.name: str(field.field_type)
            for column in self._schema.fields
            for field in index_by_id(Schema(column)).values()
            if isinstance(field.field_type, OF_VERSION_3)
        }
        self.partitioning: list[tuple[str, Any, str]] = [
            (str(self._schema.find_column_name(field.source_id)), field.transform, field.name)
            for field in self._spec.fields
        ]
        self.partition_columns = source_columns([self._spec], self._schema)
        self._delete_file = lru_cache(DELETE_FILES_HELD)(self._read_delete_file)
        self.files = sorted(map(self._file, self._tasks()), key=self.path_of)

    def path_of(self, file: DataFile) -> str:
        return str(file.entry.file.file_path)

    def deleted_rows(self, file: DataFile) -> Positions:
        path, deletes = self.path_of(file), file.entry.delete_files
        parts = (self._delete_file(each).get(path, ()) for each in deletes)
        return np.unique(np.concatenate([np.asarray(part, np.int64) for part in parts]))

    def stand_in(self, file: DataFile, column: Column) -> pa.Scalar | None:
        """Hive's files lack their partition's columns, and a new column may have a default."""
        assert column.id is not None
        value, stored = self._schema.find_field(column.id).initial_default, file.entry.file
        for place, field in enumerate(self._specs[stored.spec_id].fields):
            if field.source_id == column.id and isinstance(field.transform, IdentityTransform):
                value = stored.partition[place]
        return None if value is None else pa.scalar(value, column.field().type)

    def _tasks(self) -> list[FileScanTask]:
        if self.version is None:
            return []
        try:
            return list(self.table.scan(snapshot_id=int(self.version)).plan_files())
        except (ValueError, NotImplementedError) as error:
            if "equality deletes" in str(error):  # pyiceberg has no error of its own for them.
                raise refusal(self, "equality deletes") from None
            raise

    def _file(self, task: FileScanTask) -> DataFile:
        stored = task.file
        for each in (stored, *task.delete_files):
            if each.file_format not in (manifest.FileFormat.PARQUET, manifest.FileFormat.PUFFIN):
                raise refusal(self, f"{each.file_format.value} files")
            if each.key_metadata:
                raise refusal(self, "encryption")
        partition = None if self._spec.fields else Partition("", Record())
        if stored.spec_id == self._spec.spec_id:
            partition = partition_of(stored.partition, self._spec, self._schema)
        deletes = " ".join(sorted(each.file_path for each in task.delete_files))
        location = self.locations[stored.file_path]
        return DataFile(location, stored.file_size_in_bytes, partition, deletes, task)

    def _read_delete_file(self, file: manifest.DataFile) -> dict[str, Positions]:
        """The rows that it deletes, by data file."""
        location = self.locations[file.file_path]
        with explaining_failures(location):
            content = location.read_bytes()
            if file.file_format == manifest.FileFormat.PUFFIN:
                vectors = deletion_vectors_from_puffin_file(PuffinFile(content))
                return {each.referenced_data_file: each.to_vector().to_numpy() for each in vectors}
            parquet = pq.ParquetFile(pa.BufferReader(content), read_dictionary=["file_path"])
            rows = parquet.read(["file_path", "pos"]).unify_dictionaries()
        by_file = rows.group_by("file_path", use_threads=False).aggregate([("pos", "list")])
        paths, positions = by_file["file_path"].to_pylist(), by_file["pos_list"]
        return {path: each.values.to_numpy() for path, each in zip(paths, positions, strict=True)}


def _aliases(fields: Iterable[MappedField]) -> Iterator[tuple[int, tuple[str, ...]]]:
    """The names of each id in files that were written without ids."""
    for field in fields:
        if field.field_id is not None:
            yield field.field_id, tuple(field.names)
        yield from _aliases(field.fields)
