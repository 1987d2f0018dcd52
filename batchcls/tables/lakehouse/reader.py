"""A table's data file, read as the table has it now."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial

import numpy as np
import pyarrow as pa

from batchcls.errors import InputError
from batchcls.tables.arrays import from_numpy
from batchcls.tables.formats.base import BATCH_ROWS, explaining_failures
from batchcls.tables.formats.parquet.reader import ParquetReader
from batchcls.tables.lakehouse.columns import conformed, find
from batchcls.tables.lakehouse.snapshot import DataFile, Snapshot
from batchcls.tables.open import open_bytes
from batchcls.tables.options import ReadOptions


@contextmanager
def open_data_file(
    snapshot: Snapshot, file: DataFile, options: ReadOptions
) -> Iterator["DataFileReader"]:
    advice = f"It is part of {snapshot}, which may just have been vacuumed: run again."
    with open_bytes(file.location, if_missing=advice) as source:
        with explaining_failures(file.location):
            reader = DataFileReader(snapshot, file, options, source)
        yield reader


class DataFileReader(ParquetReader):
    def __init__(
        self, snapshot: Snapshot, file: DataFile, options: ReadOptions, source: pa.NativeFile
    ) -> None:
        super().__init__(file.location, options, source, threads=1)
        self._stored, self.schema = self.schema, snapshot.schema
        self._snapshot, self._data_file = snapshot, file

    def _batches(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        snapshot, file = self._snapshot, self._data_file
        wanted = [snapshot.columns[name] for name in columns]
        stored = pa.schema(filter(None, (find(column, self._stored) for column in wanted)))
        deleted = snapshot.deleted_rows(file) if file.deletes else np.zeros(0, np.int64)
        stand_in = cache(partial(snapshot.stand_in, file))
        stop = 0
        for rows in self._stored_rows(stored):
            start, stop = stop, stop + len(rows)
            try:
                batch = pa.record_batch(conformed(rows, stored, wanted, stand_in), columns)
            except (pa.ArrowException, AttributeError, TypeError) as error:
                raise InputError(
                    f"{self.location} does not fit the schema of {snapshot}: {error}. Repair it."
                ) from error
            if len(gone := deleted[slice(*deleted.searchsorted([start, stop]))]):
                batch = batch.take(from_numpy(np.delete(np.arange(len(batch)), gone - start)))
            yield batch

    def _stored_rows(self, stored: pa.Schema) -> Iterator[pa.StructArray]:
        if stored.names:
            return (batch.to_struct_array() for batch in self._read(stored))
        count = self.row_count or 0
        sizes = (min(BATCH_ROWS, count - start) for start in range(0, count, BATCH_ROWS))
        return (pa.nulls(size, pa.struct([])) for size in sizes)
