"""What the job needs of the table that it writes, whichever kind that is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from batchcls.errors import BusyError
from batchcls.storage.location import Location
from batchcls.tables.lakehouse.snapshot import DataFile, Partition, Snapshot

MARK = "batchcls"  # What a table knows its ledger's number by, and a commit its record.
FILE_PREFIX = "batchcls-"

Record = dict[str, Any]


class Bounds(NamedTuple):
    """Of a column of integers, dates or times, in the integers that Parquet stores."""

    least: int
    most: int
    nulls: int


@dataclass(frozen=True)
class NewFile:
    relative: str  # To the folder of data files.
    location: Location
    partition: Partition
    size: int
    rows: int
    bounds: dict[str, Bounds]


class Target(ABC):
    """OUT as it was when the run began. A commit fails if anyone has changed its files since."""

    name: str
    snapshot: Snapshot | None
    ledger_number: int | None  # None unless batchcls made the table.
    lasting_columns: Sequence[str] = ()  # It cannot drop these: without a source they stay empty.

    root: Location  # These three are set by `begin`; `root` also if the table exists.
    data_folder: Location
    stored_schema: pa.Schema

    def __str__(self) -> str:
        return self.name

    @property
    def files(self) -> list[DataFile]:
        return self.snapshot.files if self.snapshot else []

    def lacks(self, schema: pa.Schema) -> list[str]:
        return [n for n in schema.names if not self.snapshot or n not in self.snapshot.columns]

    def can_grow_into(self, source: Snapshot, schema: pa.Schema) -> bool:
        """Whether its files stay good: it is partitioned like IN, and at most lacks columns."""
        if not self.snapshot or self.snapshot.partitioning != source.partitioning:
            return False
        wanted = dict(zip(schema.names, schema.types, strict=True))
        return all(
            wanted[held.name] == held.type
            if held.name in wanted
            else held.name in self.lasting_columns
            for held in self.snapshot.schema
        )

    def swept_with(self, removed: Sequence[DataFile], schema: pa.Schema) -> list[DataFile]:
        """The files that a commit cannot help removing as well."""
        return []

    def split(self, rows: pa.Table) -> Iterator[tuple[Partition, pa.Table]]:
        """Rows of a file without a partition, which only an Iceberg table can have."""
        raise NotImplementedError

    def busy(self) -> BusyError:
        return BusyError(
            f"Another writer committed to {self} during this run, which changed nothing. Run again."
        )

    def was_only_compacted(self) -> bool:
        """Whether its history shows that no row has changed since the commit with its ledger."""
        record = next(self.changes(), None)
        return record is not None and record["ledger"] == self.ledger_number

    @abstractmethod
    def changes(self) -> Iterator[Record | None]:
        """For each commit that may have changed a row, the latest first: our record, if any."""

    @abstractmethod
    def begin(
        self, source: Snapshot, schema: pa.Schema, removed: Sequence[DataFile], replaces_all: bool
    ) -> None:
        """Prepare a commit, or raise if there can be none. Readers see nothing of it."""

    @abstractmethod
    def commit(self, added: Sequence[NewFile], record: Record) -> str:
        """Returns the new version. The record has the ledger's number under `ledger`.

        After BusyError it is certain that nothing was committed; after OutputError it is not.
        """
