"""Parquet output that Spark, DuckDB, pandas and Arrow all read alike."""

import os
from collections.abc import Mapping
from contextlib import suppress
from types import TracebackType
from typing import IO, Self

import pyarrow as pa
import pyarrow.parquet as pq

from batchcls.tables.formats.parquet.types import has_utc_times

Sink = str | os.PathLike[str] | IO[bytes]

ROW_GROUP_ROWS = 1 << 19
ROW_GROUP_BYTES = 16 << 20
_SHORT_VALUE_BYTES = 48
_SAMPLE_ROWS = 1024


class TableWriter:
    """Gathers batches into row groups. The file is whole only once `finish` has returned.

    Leaving the `with` block earlier leaves a short file that may look valid, so `sink` must never
    be a final name.
    """

    def __init__(self, sink: Sink, schema: pa.Schema) -> None:
        self._sink = sink
        # The input's metadata, such as pandas', describes columns that have since changed.
        self._schema = schema.remove_metadata()
        self._writer: pq.ParquetWriter | None = None
        self._held: list[pa.RecordBatch] = []
        self._rows = self._bytes = 0

    def write(self, batch: pa.RecordBatch) -> None:
        self._held.append(batch)
        self._rows += len(batch)
        self._bytes += batch.get_total_buffer_size()
        if self._rows >= ROW_GROUP_ROWS or self._bytes >= ROW_GROUP_BYTES:
            self._flush()

    def finish(self, metadata: Mapping[str, str] | None = None) -> pq.FileMetaData:
        """Write the rest and the footer, with `metadata` among its keys and values."""
        writer = self._flush()
        if metadata:
            writer.add_key_value_metadata(dict(metadata))
        writer.close()
        return writer.writer.metadata

    def _flush(self) -> pq.ParquetWriter:
        rows = pa.Table.from_batches(self._held, self._schema)
        self._held, self._rows, self._bytes = [], 0, 0
        if self._writer is None:
            self._writer = _open(self._sink, rows)
        if len(rows):
            self._writer.write_table(rows)
        return self._writer

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if self._writer is not None:
            with suppress(OSError, pa.ArrowException):  # It would hide the failure that led here.
                self._writer.close()


def _open(sink: Sink, first_rows: pa.Table) -> pq.ParquetWriter:
    """Dictionaries and statistics serve labels and keys; on long texts they only cost time."""
    short = {
        name: column
        for name, column in zip(first_rows.column_names, first_rows.columns, strict=True)
        if pa.types.is_dictionary(column.type) or column.nbytes <= _SHORT_VALUE_BYTES * len(column)
    }
    return pq.ParquetWriter(
        sink,
        first_rows.schema,
        use_dictionary=[name for name, column in short.items() if _repeats_strings(column)],
        write_statistics=list(short),
        compression="zstd",  # At level 1 as fast as Snappy, and a third smaller.
        compression_level=1,
        write_time_adjusted_to_utc=has_utc_times(first_rows.schema),
        data_page_version="1.0",  # Some readers mishandle version 2.
    )


def _repeats_strings(column: pa.ChunkedArray) -> bool:
    if column.type not in (pa.string(), pa.large_string()):
        return bool(pa.types.is_dictionary(column.type))
    sample = column[:_SAMPLE_ROWS]
    return len(sample.unique()) <= len(sample) // 2
