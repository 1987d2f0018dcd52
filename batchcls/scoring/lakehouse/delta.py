"""Committing to a Delta table. Its `txn` action, which checkpoints keep, names the ledger."""

import json
import time
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

import numpy as np
import pyarrow as pa
from deltalake import CommitProperties, Schema
from deltalake.exceptions import DeltaError
from deltalake.transaction import (
    AddAction,
    RemoveAction,
    Transaction,
    create_table_with_add_actions,
)

from batchcls.errors import OutputError, UsageError
from batchcls.options import spelt
from batchcls.scoring.lakehouse.target import FILE_PREFIX, MARK, NewFile, Record, Target
from batchcls.storage.folders import walk
from batchcls.storage.location import Location
from batchcls.storage.publishing import output_errors
from batchcls.tables.lakehouse.delta import DeltaSnapshot, connection, load_delta
from batchcls.tables.lakehouse.open import has_delta_log
from batchcls.tables.lakehouse.snapshot import DataFile, Snapshot, library_errors

CHANGES_NO_ROW = {"OPTIMIZE", "VACUUM START", "VACUUM END", "SET TBLPROPERTIES"}
LASTING_SETTINGS = {
    "delta.checkpointInterval",
    "delta.deletedFileRetentionDuration",
    "delta.enableChangeDataFeed",
    "delta.enableExpiredLogCleanup",
    "delta.logRetentionDuration",
    "delta.targetFileSize",
}
ADVICE = "Check the path and your access, then run again."
Filters = list[tuple[str, str, list[str]]]


class DeltaTarget(Target):
    snapshot: DeltaSnapshot | None

    def __init__(self, root: Location, source: Location, overwrite: bool) -> None:
        self.name = str(root)
        self.root = self.data_folder = root
        self._uri, self._options = connection(root)
        one, other = PurePosixPath(root.canonical()), PurePosixPath(source.canonical())
        if one.is_relative_to(other) or other.is_relative_to(one):
            raise UsageError(f"{source} and {root} lie inside one another. Put them side by side.")
        self.snapshot = load_delta(root) if has_delta_log(root) else None
        self.ledger_number = _ledger_number(self.snapshot)
        if not self.snapshot:
            _refuse_other_files(root, overwrite)

    def can_grow_into(self, source: Snapshot, schema: pa.Schema) -> bool:
        return super().can_grow_into(source, schema) and self._takes_writes(source, schema)

    def swept_with(self, removed: Sequence[DataFile], schema: pa.Schema) -> list[DataFile]:
        if not removed or self._can_append(removed, schema):
            return []
        filters = self._filters(removed)
        return [f for f in self.files if all(_values(f)[key] in v for key, _, v in filters)]

    def changes(self) -> Iterator[Record | None]:
        assert self.snapshot
        with library_errors(OutputError, f"read the history of {self}", ADVICE):
            for commit in self.snapshot.table.history():
                if commit.get("operation") not in CHANGES_NO_ROW:
                    yield commit.get(MARK)

    def begin(
        self, source: Snapshot, schema: pa.Schema, removed: Sequence[DataFile], replaces_all: bool
    ) -> None:
        self._keys, self._removed, self._replaces_all = (
            source.partition_columns,
            removed,
            replaces_all,
        )
        self._creates = self.ledger_number is None or not self._takes_writes(source, schema)
        self.stored_schema = pa.schema(field for field in schema if field.name not in self._keys)
        self._schema = schema
        if self.snapshot:
            self._refuse_what_would_break(self.snapshot)
            self._schema = _with_comments(schema, self.snapshot)

    def commit(self, added: Sequence[NewFile], record: Record) -> str:
        # Without retries, which would put this commit on top of one that it has not seen.
        properties = CommitProperties({MARK: record}, 0, [Transaction(MARK, record["ledger"])])
        before = self.snapshot.table.version() if self.snapshot else -1
        write = self._create if self._creates else self._write
        with library_errors(OutputError, f"commit to {self}", ADVICE):
            try:
                write([self._add(file) for file in added], properties)
            except DeltaError:
                # A request that is sent again, its answer lost, meets its own commit.
                if not (now := load_delta(self.root)) or now.table.version() == before:
                    raise
                history = now.table.history(now.table.version() - before)
                if not any(commit.get(MARK) == record for commit in history):
                    raise self.busy() from None
        return str(before + 1)

    def _create(self, adds: list[AddAction], properties: CommitProperties) -> None:
        kept: dict[str, Any] = {}
        if self.snapshot:
            # The call reads the table afresh, and would replace what another has just written.
            if (now := load_delta(self.root)) and now.version != self.snapshot.version:
                raise self.busy()
            held = self.snapshot.table.metadata()
            settings = {k: v for k, v in held.configuration.items() if k in LASTING_SETTINGS}
            kept = {"name": held.name, "description": held.description, "configuration": settings}
        create_table_with_add_actions(
            self._uri,
            Schema.from_arrow(self._schema),
            adds,
            mode="overwrite" if self.snapshot else "error",
            partition_by=self._keys,
            storage_options=self._options,
            commit_properties=properties,
            **kept,
        )

    def _write(self, adds: list[AddAction], properties: CommitProperties) -> None:
        assert self.snapshot
        actions: list[AddAction | RemoveAction] = list(adds)
        filters: Filters | None = None  # Which takes every file.
        if appends := not self._replaces_all and self._can_append(self._removed, self._schema):
            for file in self._removed:
                path = self.snapshot.path_of(file)
                actions.append(RemoveAction(path, True, _now(), file.size, _values(file)))
        elif not self._replaces_all and self._removed:
            filters = self._filters(self._removed) or None
        elif not self._replaces_all:
            strings = (field.name for field in self.snapshot.schema if field.type == pa.string())
            filters = [(next(strings), "in", [])]  # No file.
        mode = "append" if appends else "overwrite"
        self.snapshot.table.create_write_transaction(
            actions, mode, self._schema, self._keys, filters, commit_properties=properties
        )

    def _refuse_what_would_break(self, held: DeltaSnapshot) -> None:
        settings = held.table.metadata().configuration
        for name, value in settings.items():
            is_constraint = name.startswith("delta.constraints.") and not self._creates
            if is_constraint or (self._removed and (name, value) == ("delta.appendOnly", "true")):
                raise OutputError(f"{self} has {name}, which this run cannot honour. Remove that.")
        for file in self._removed:
            # `deltalake` would spell it anew in the removal, which would then remove nothing.
            if quote(held.path_of(file), safe="/!$&'()+,:;=@") != file.entry["path"]:
                raise OutputError(
                    f"deltalake cannot remove {file.location}, as the table's log spells it. "
                    "Delete that partition's rows with the engine that wrote it, and run again."
                )

    def _takes_writes(self, source: Snapshot, schema: pa.Schema) -> bool:
        """`deltalake` changes neither partitions nor protocol in a write, only by a new table."""
        if not (held := self.snapshot):
            return False
        has_feature = "timestampNtz" in (held.table.protocol().reader_features or ())
        needs_feature = '"timestamp_ntz"' in Schema.from_arrow(schema).to_json()
        is_alike = held.partitioning == source.partitioning and held.mapping == "none"
        return is_alike and (has_feature or not needs_feature)

    def _can_append(self, removed: Sequence[DataFile], schema: pa.Schema) -> bool:
        """An append removes single files. It takes an overwrite, which goes by partitions, to add
        a column or to remove a file that has a deletion vector."""
        return not self.lacks(schema) and not any(file.deletes for file in removed)

    def _filters(self, files: Sequence[DataFile]) -> Filters:
        """Conditions that all these files meet, on the keys whose values are written one way."""
        assert self.snapshot
        filters = []
        for key in self.snapshot.partition_columns:
            kind, values = self.snapshot.schema.field(key).type, {_values(f)[key] for f in files}
            if all(values) and (kind in (pa.string(), pa.date32()) or pa.types.is_integer(kind)):
                filters.append((key, "in", sorted(map(str, values))))
        return filters

    def _add(self, file: NewFile) -> AddAction:
        kinds = {name: self._schema.field(name).type for name in file.bounds}
        statistics = {
            "numRecords": file.rows,
            "minValues": {name: _shown(b.least, kinds[name]) for name, b in file.bounds.items()},
            "maxValues": {name: _shown(b.most, kinds[name]) for name, b in file.bounds.items()},
            "nullCount": {name: bounds.nulls for name, bounds in file.bounds.items()},
        }
        values = file.partition.values
        return AddAction(file.relative, file.size, values, _now(), True, json.dumps(statistics))


def _now() -> int:
    return time.time_ns() // 1_000_000


def _with_comments(schema: pa.Schema, held: DeltaSnapshot) -> pa.Schema:
    comments = {
        f.name: f.metadata["comment"] for f in held.table.schema().fields if "comment" in f.metadata
    }
    return pa.schema(
        field.with_metadata({"comment": comments[field.name]}) if field.name in comments else field
        for field in schema
    )


def _values(file: DataFile) -> dict[str, str | None]:
    assert file.partition
    return dict(file.partition.values)


def _shown(bound: int, kind: pa.DataType) -> int | str:
    """The protocol cuts times down to milliseconds, and its readers allow for that."""
    if pa.types.is_timestamp(kind):
        return str(np.datetime64(bound // 1000, "ms")) + ("Z" if kind.tz else "")
    return str(np.datetime64(bound, "D")) if pa.types.is_date(kind) else bound


def _ledger_number(snapshot: DeltaSnapshot | None) -> int | None:
    with library_errors(OutputError, f"read {snapshot}", ADVICE):
        return snapshot.table.transaction_version(MARK) if snapshot else None


def _refuse_other_files(root: Location, overwrite: bool) -> None:
    """A table's vacuum would delete them. What a killed run has left is welcome to go."""
    with output_errors(root, "list"):
        if root.kind() == "file":
            raise OutputError(
                f"{root} is a file, but a Delta table needs a folder. Write elsewhere."
            )
        for entry in () if overwrite else walk(root, [""], lambda _: True):
            if not (entry.is_folder or entry.is_hidden or entry.name.startswith(FILE_PREFIX)):
                raise OutputError(
                    f"{root} is no Delta table, and holds other files, such as {entry.relative}. "
                    f"Write elsewhere, or pass {spelt('overwrite', True)} to make a table there, "
                    "whose vacuum will delete them."
                )
