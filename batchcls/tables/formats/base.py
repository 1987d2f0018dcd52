"""What every format's reader promises: a schema, bounded batches and an account of every row."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa

from batchcls.errors import InputError, StoreDownError
from batchcls.options import spelt
from batchcls.storage.location import Location
from batchcls.storage.stores import StoreDown
from batchcls.tables.conditions import Conditions
from batchcls.tables.nesting import outer_columns, path_of, selected
from batchcls.tables.options import ReadOptions

BATCH_ROWS = 16_384
BATCH_BYTES = 2 << 20
MAX_ROW_BYTES = 16 << 20
ROW_LIMIT = f"the limit of {MAX_ROW_BYTES >> 20} MiB for one row"
REMOTE_READ_BYTES = 8 << 20  # Each read is a request.
CHECK_PATH = "Check the path."


@dataclass(frozen=True)
class BadRow:
    line: int
    reason: str
    raw: str


class TableReader(ABC):
    """One open file. The counts and `bad_rows` are complete once `batches` is exhausted."""

    _unit = "line"

    def __init__(
        self, location: Location, options: ReadOptions, source: pa.NativeFile, threads: int
    ) -> None:
        self.location = location
        self.options = options
        self.empty_rows = self.filtered_rows = 0
        self.bad_rows: list[BadRow] = []
        self.row_count: int | None = None
        self._source = source
        self._threads = threads
        self.schema = self._read_schema()

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        """Every row that is wanted, in order, with these columns or fields. Call it once."""
        names = self.schema.names if columns is None else list(dict.fromkeys(columns))
        for name in set(names).difference(self.schema.names):
            if not path_of(self.schema, name):
                raise InputError(f"{self.location} has no column {name!r}.")
        if self.row_count == 0:
            return
        conditions = Conditions(self.options.where, self.schema, self.location, self.location.path)
        with explaining_failures(self.location):
            for batch in self._batches(outer_columns(self.schema, [*names, *conditions.columns])):
                wanted = conditions.applied(batch)
                self.filtered_rows += len(batch) - len(wanted)
                yield selected(wanted, names)

    @abstractmethod
    def _read_schema(self) -> pa.Schema: ...

    @abstractmethod
    def _batches(self, columns: list[str]) -> Iterator[pa.RecordBatch]: ...

    def _set_aside(self, row: BadRow, remedy: str = "Fix the row") -> None:
        """Keep a malformed row for the caller, or fail the file if there are too many."""
        limit = self.options.max_bad_rows
        if len(self.bad_rows) >= limit:
            otherwise = (
                f"raise {spelt('max_bad_rows')} ({limit} already set aside)"
                if limit
                else f"pass {spelt('max_bad_rows')} with a number to set such rows aside"
            )
            raise InputError(
                f"{self.location}, {self._unit} {row.line}: {row.reason}. {remedy}, or {otherwise}."
            )
        self.bad_rows.append(row)


@contextmanager
def explaining_failures(location: Location, if_missing: str = CHECK_PATH) -> Iterator[None]:
    """Turn what Arrow and the file system raise into one line that names the file."""
    try:
        with location.watching():
            yield
    except StoreDown as error:
        raise StoreDownError(
            f"The store failed while {location} was being read: {str(error).rstrip('.')}. "
            "Check it and your access, then run again."
        ) from error
    except FileNotFoundError:
        raise InputError(f"{location} does not exist. {if_missing}") from None
    except (OSError, pa.ArrowException) as error:
        cause = " ".join(str(error).split()).rstrip(".")
        raise InputError(
            f"{location} cannot be read: {cause}. "
            "Check that it is readable, complete and in the format that its name or "
            f"{spelt('format')} says."
        ) from error


def evened(pieces: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The same rows, in batches that end on reaching BATCH_ROWS or BATCH_BYTES."""
    held: list[pa.RecordBatch] = []
    rows = size = 0
    for piece in pieces:
        row_size = piece.get_total_buffer_size() // max(len(piece), 1)
        while len(piece):
            part, piece = piece[: BATCH_ROWS - rows], piece[BATCH_ROWS - rows :]
            held.append(part)
            rows += len(part)
            size += len(part) * row_size
            if rows == BATCH_ROWS or size >= BATCH_BYTES:
                yield _joined(held)
                rows = size = 0
    if held:
        yield _joined(held)


def _joined(held: list[pa.RecordBatch]) -> pa.RecordBatch:
    """Empties the list, so that the parts are freed before the batch is used."""
    batch = held[0] if len(held) == 1 else pa.concat_batches(held)
    held.clear()
    return batch
