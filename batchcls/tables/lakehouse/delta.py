"""A Delta table's latest version, through `deltalake`."""

import json
import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from deltalake import DeltaTable
from deltalake.exceptions import TableNotFoundError

from batchcls.errors import InputError, UsageError
from batchcls.storage.location import Location
from batchcls.storage.s3 import S3
from batchcls.tables.lakehouse.columns import Column, field_id
from batchcls.tables.lakehouse.snapshot import (
    DataFile,
    Partition,
    Positions,
    Snapshot,
    library_errors,
    refusal,
)

READABLE = {
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",
    "variantType-preview",
}
ADVICE = "Check the path and your access; or read the table with Spark and batchcls.spark."
_VARIANT = re.compile(r'"(type|elementType|valueType)": "variant"')


def load_delta(root: Location) -> "DeltaSnapshot | None":
    uri, options = connection(root)
    with library_errors(InputError, f"read the Delta table {root}", ADVICE):
        try:
            return DeltaSnapshot(root, DeltaTable(uri, storage_options=options))
        except TableNotFoundError:
            return None


def connection(root: Location) -> tuple[str, dict[str, str]]:
    """The table's URI and storage options, for `deltalake`, which has clients of its own."""
    if not root.is_local:
        scheme, _, rest = root.shown.partition("://")
        options = root.store.variables() if isinstance(root.store, S3) else {}
        return f"{scheme}://{quote(rest, safe='/@:')}", options
    if odd := re.search(r"[][|^]", root.canonical()):
        raise UsageError(f"deltalake cannot open {root}, as its path holds {odd[0]}. Rename it.")
    return Path(root.canonical()).as_uri(), {}


class DeltaSnapshot(Snapshot):
    kind = "Delta"

    def __init__(self, root: Location, table: DeltaTable) -> None:
        self.root, self.table = root, table
        self.name, self.address = str(root), root.canonical()
        if unknown := set(table.protocol().reader_features or ()) - READABLE:
            raise refusal(self, f"the Delta feature {', '.join(sorted(unknown))}")
        metadata, schema = table.metadata(), table.schema()
        self.id, self.version = str(metadata.id), str(table.version())
        self.partitioning = self.partition_columns = metadata.partition_columns
        self.mapping = metadata.configuration.get("delta.columnMapping.mode", "none").lower()
        self.columns = {
            field.name: Column.of(field, self._stored_as) for field in pa.schema(schema.to_arrow())
        }
        for key in self.partition_columns:  # The log has their values, whatever a file holds.
            self.columns[key] = replace(self.columns[key], id=None, aliases=())
        self.unwritable = {
            field["name"]: "VARIANT"
            for field in json.loads(schema.to_json())["fields"]
            if _VARIANT.search(json.dumps(field))
        }
        self.files = sorted(self._files(), key=self.path_of)

    def path_of(self, file: DataFile) -> str:
        return unquote(file.entry["path"])

    def deleted_rows(self, file: DataFile) -> Positions:
        return self._deleted[file.location.canonical()]

    def stand_in(self, file: DataFile, column: Column) -> pa.Scalar | None:
        if column.name in self.partition_columns and column is self.columns[column.name]:
            return file.entry["partition"][column.name].cast(column.field().type)
        return None

    def _stored_as(self, field: pa.Field) -> tuple[int | None, tuple[str, ...]]:
        physical = (field.metadata or {}).get(b"delta.columnMapping.physicalName")
        name = physical.decode() if physical and self.mapping != "none" else field.name
        return field_id(field, b"delta.columnMapping.id") if self.mapping == "id" else None, (name,)

    def _files(self) -> list[DataFile]:
        adds = pa.RecordBatchReader.from_stream(self.table.get_add_actions()).read_all()
        if not len(adds):
            return []
        nothing = [None] * len(adds)
        names = adds.column_names
        vectors = adds["deletion_vector"].to_pylist() if "deletion_vector" in names else nothing
        typed = adds["partition"] if self.partition_columns else nothing
        spelt = {
            key: _spelt(pc.struct_field(typed, [key])).to_pylist() for key in self.partition_columns
        }
        files = []
        sizes = adds["size_bytes"].to_pylist()
        for row, path in enumerate(adds["path"].to_pylist()):
            values = {key: column[row] for key, column in spelt.items()}
            deletes = json.dumps(vectors[row], sort_keys=True) if vectors[row] else ""
            entry: dict[str, Any] = {"path": path, "partition": typed[row]}
            partition = Partition.of(values, values)
            files.append(DataFile(self._locate(path), sizes[row], partition, deletes, entry))
        return files

    def _locate(self, path: str) -> Location:
        """A shallow clone names its files by their whole URI."""
        if not re.match(r"[a-zA-Z][\w+.-]*:/|/", path):
            return self.root / unquote(path)
        return self.root.beside(path if path.startswith("file:") else unquote(path))

    @cached_property
    def _deleted(self) -> dict[str, Positions]:
        deleted: dict[str, Any] = {}
        with library_errors(InputError, f"read the deletion vectors of {self}", ADVICE):
            for batch in pa.RecordBatchReader.from_stream(self.table.deletion_vectors()):
                for uri, kept in zip(*batch.columns, strict=True):
                    positions = pc.indices_nonzero(pc.invert(kept.values)).cast(pa.int64())
                    deleted[self._locate(uri.as_py()).canonical()] = np.from_dlpack(positions)
        return deleted


def _spelt(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Partition values, as the Delta protocol writes them."""
    text = values.cast(pa.string())
    is_instant = pa.types.is_timestamp(values.type) and values.type.tz
    return pc.replace_substring(text, " ", "T") if is_instant else text
