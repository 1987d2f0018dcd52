"""A Parquet file on its way, and committing such files while the stream goes on."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from batchcls.storage.location import Location
from batchcls.storage.publishing import output_errors
from batchcls.tables.writer import TableWriter

UPLOADS_AT_ONCE = 4


def committers(output: Location) -> int:
    """On a local SSD a pool loses more to the GIL than it saves in waiting."""
    return 1 if output.is_local else UPLOADS_AT_ONCE


class _Abandoned(Exception):
    """Tells the stage that the file is not to appear."""


class Draft:
    """It outlives any `with` block: one thread writes it, and another commits it."""

    def __init__(
        self,
        output: Location,
        schema: pa.Schema,
        stage: Callable[[Location], AbstractContextManager[Path]],
    ) -> None:
        self.output = output
        self._open = ExitStack()
        self._path = self._open.enter_context(stage(output))
        self._writer = self._open.enter_context(TableWriter(self._path, schema))

    def write(self, rows: pa.RecordBatch) -> None:
        with output_errors(self.output):
            self._writer.write(rows)

    def commit(self, footer: Mapping[str, str] | None = None) -> tuple[int, pq.FileMetaData]:
        """Returns the file's size and its metadata."""
        with self._open:
            metadata = self._writer.finish(footer)
            return self._path.stat().st_size, metadata

    def discard(self) -> None:
        """Does nothing after `commit`."""
        self._open.__exit__(_Abandoned, _Abandoned(), None)
