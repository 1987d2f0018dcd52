"""Parquet files, streamed in bounded memory whatever their row groups hold."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from batchcls.errors import InputError
from batchcls.tables.reader import (
    BATCH_BYTES,
    BATCH_ROWS,
    MAX_ROW_BYTES,
    REMOTE_READ_BYTES,
    ROW_LIMIT,
    TableReader,
    evened,
)

# The footer gives sizes before dictionary decoding and only as totals, so it cannot say how many
# rows are safe to read. Each step is sized by the one before, and is short in case rows grow.
_FIRST_STEP_ROWS = 64
_MAX_STEP_ROWS = 1024


class ParquetReader(TableReader):
    def _read_schema(self) -> pa.Schema:
        self._file = self._open(columns=1)
        footer = self._file.metadata  # Its own total is 0 in the files of some writers.
        self.row_count = sum(footer.row_group(n).num_rows for n in range(footer.num_row_groups))
        return _with_int96_in_utc(self._file)

    def _open(self, columns: int, metadata: pq.FileMetaData | None = None) -> pq.ParquetReader:
        # Each column gets a buffer of its own. Remote ones are larger, to save requests.
        largest = 1 << 20 if self.location.is_local else REMOTE_READ_BYTES
        file = pq.ParquetReader()
        file.open(
            self._source,
            metadata=metadata,
            pre_buffer=False,
            buffer_size=min(largest, 4 * largest // columns),
            coerce_int96_timestamp_unit="us",
            page_checksum_verification=True,
            arrow_extensions_enabled=True,
        )
        return file

    def _batches(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        schema = pa.schema([self.schema.field(name) for name in columns])
        if any(_holds_dictionary(field.type) for field in schema):
            # Every step copies the whole dictionary, and joining two can overflow their indices.
            return self._steps(schema, BATCH_ROWS)
        return evened(self._steps(schema, _MAX_STEP_ROWS))

    def _steps(self, schema: pa.Schema, max_rows: int) -> Iterator[pa.RecordBatch]:
        file, names = self._file, schema.names
        wanted = set(names)
        leaves = [index for index, path in enumerate(file.column_paths) if path[0] in wanted]
        if len(leaves) > 4:
            file = self._open(len(leaves), file.metadata)
        rows_before, step_rows = 0, _FIRST_STEP_ROWS
        for group in range(file.num_row_groups):
            for step in file.iter_batches(step_rows, [group], leaves, use_threads=False):
                size = _decoded_size(step)
                if step.get_total_buffer_size() > MAX_ROW_BYTES:
                    self._refuse_large_rows(step, rows_before)
                rows_before += len(step)
                step_rows = max(1, min(max_rows, len(step) * BATCH_BYTES // max(size, 1)))
                file.set_batch_size(step_rows)
                # Casts only where INT96 gains its time zone.
                yield pa.RecordBatch.from_arrays(step.select(names).columns, schema=schema)

    def _refuse_large_rows(self, step: pa.RecordBatch, rows_before: int) -> None:
        for index in range(len(step)):
            if sum(_cell_size(column, index) for column in step.columns) > MAX_ROW_BYTES:
                raise InputError(
                    f"{self.location}, row {rows_before + index + 1} is over {ROW_LIMIT}. "
                    "Shorten or remove it, or leave large columns out with --keep."
                )


def _cell_size(column: pa.Array, index: int) -> int:
    cell = column[index]
    if isinstance(cell, pa.DictionaryScalar) and cell.is_valid:
        cell = cell.value
    return len(cell.as_buffer()) if isinstance(cell, pa.BinaryScalar) and cell.is_valid else 0


def _decoded_size(step: pa.RecordBatch) -> int:
    """About how many bytes the rows take once their dictionaries are spelt out."""
    size = 0
    for column in step.columns:
        values = column.dictionary if isinstance(column, pa.DictionaryArray) else column
        size += values.get_total_buffer_size() * len(column) // max(len(values), 1)
    return size


def _holds_dictionary(kind: pa.DataType) -> bool:
    return pa.types.is_dictionary(kind) or any(
        _holds_dictionary(kind.field(index).type) for index in range(kind.num_fields)
    )


def _with_int96_in_utc(file: pq.ParquetReader) -> pa.Schema:
    """The file's columns. Spark and Hive mean an instant by INT96, but Arrow gives it no zone."""
    stored = file.metadata.schema
    is_int96 = [stored.column(index).physical_type == "INT96" for index in range(len(stored))]
    if not any(is_int96):
        return file.schema_arrow.remove_metadata()
    leaves = iter(is_int96)
    return pa.schema([_zoned(field, leaves) for field in file.schema_arrow])


def _zoned(field: pa.Field, is_int96: Iterator[bool]) -> pa.Field:
    """Takes one flag for each leaf of the field, in Parquet's order."""
    kind = field.type
    storage = getattr(kind, "storage_type", kind)
    children = [_zoned(storage.field(index), is_int96) for index in range(storage.num_fields)]
    if not children:
        if next(is_int96) and pa.types.is_timestamp(kind):
            kind = pa.timestamp("us", kind.tz or "UTC")
    elif pa.types.is_struct(kind):
        kind = pa.struct(children)
    elif pa.types.is_map(kind):
        kind = pa.map_(*children[0].type)
    elif pa.types.is_list(kind):
        kind = pa.list_(children[0])
    return field.with_type(kind)
