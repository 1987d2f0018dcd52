"""Parquet files, streamed in bounded memory whatever their row groups hold."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from batchcls.errors import InputError
from batchcls.options import spelt
from batchcls.tables.formats.base import (
    BATCH_BYTES,
    BATCH_ROWS,
    MAX_ROW_BYTES,
    REMOTE_READ_BYTES,
    ROW_LIMIT,
    TableReader,
    evened,
)
from batchcls.tables.formats.parquet.spool import side_by_side
from batchcls.tables.formats.parquet.types import arrow_schema

# The footer gives sizes before dictionary decoding and only as totals, so it cannot say how many
# rows are safe to read. Each step is sized by the one before, and is short in case rows grow.
_FIRST_STEP_ROWS = 32
_MAX_STEP_ROWS = 1024
# Arrow holds a page and a dictionary for each open column, about three times this in all.
_PAGE_BYTES = 1 << 20
_PASS_BYTES = 24 * _PAGE_BYTES
_FULL_BUFFERS = 4


class ParquetReader(TableReader):
    def _read_schema(self) -> pa.Schema:
        self._file = self._open(columns=1)
        footer = self._file.metadata  # Its own total is 0 in the files of some writers.
        self.row_count = sum(footer.row_group(n).num_rows for n in range(footer.num_row_groups))
        return arrow_schema(self._file)

    def _open(self, columns: int, metadata: pq.FileMetaData | None = None) -> pq.ParquetReader:
        # Each column gets a buffer of its own. Remote ones are larger, to save requests.
        largest = 1 << 20 if self.location.is_local else REMOTE_READ_BYTES
        file = pq.ParquetReader()
        file.open(
            self._source,
            metadata=metadata,
            pre_buffer=False,
            buffer_size=min(largest, _FULL_BUFFERS * largest // columns),
            coerce_int96_timestamp_unit="us",
            page_checksum_verification=True,
            arrow_extensions_enabled=True,
        )
        return file

    def _batches(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        return self._read(pa.schema([self.schema.field(name) for name in columns]))

    def _read(self, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        if any(_holds_dictionary(field.type) for field in schema):
            # Every step copies the whole dictionary, and joining two can overflow their indices.
            return self._row_groups(schema, BATCH_ROWS)
        return evened(self._row_groups(schema, _MAX_STEP_ROWS))

    def _row_groups(self, schema: pa.Schema, max_rows: int) -> Iterator[pa.RecordBatch]:
        footer, names = self._file.metadata, schema.names
        leaves: dict[str, list[int]] = {name: [] for name in names}
        for index, (name, *_) in enumerate(self._file.column_paths):
            leaves.get(name, []).append(index)
        if (leaf_count := sum(map(len, leaves.values()))) > _FULL_BUFFERS:
            self._file = self._open(leaf_count, footer)
        rows_before = 0
        for number in range(footer.num_row_groups):
            group = footer.row_group(number)
            if not group.num_rows:
                continue
            passes = _passes(group, leaves.values())
            step_bytes = BATCH_BYTES // len(passes)
            streams = [self._steps(number, part, max_rows, step_bytes) for part in passes]
            for step in side_by_side(streams):
                if step.get_total_buffer_size() > MAX_ROW_BYTES:
                    self._refuse_large_rows(step, rows_before)
                rows_before += len(step)
                # Casts only where `arrow_schema` chose another type.
                yield pa.RecordBatch.from_arrays(step.select(names).columns, schema=schema)

    def _steps(
        self, group: int, leaves: list[int], max_rows: int, max_bytes: int
    ) -> Iterator[pa.RecordBatch]:
        for step in self._file.iter_batches(_FIRST_STEP_ROWS, [group], leaves, use_threads=False):
            fitting = len(step) * max_bytes // max(_decoded_size(step), 1)
            self._file.set_batch_size(max(1, min(max_rows, fitting)))
            yield step

    def _refuse_large_rows(self, step: pa.RecordBatch, rows_before: int) -> None:
        for index in range(len(step)):
            if sum(_cell_size(column, index) for column in step.columns) > MAX_ROW_BYTES:
                raise InputError(
                    f"{self.location}, row {rows_before + index + 1} is over {ROW_LIMIT}. "
                    f"Shorten or remove it, or leave large columns out with {spelt('keep')}."
                )


def _passes(group: pq.RowGroupMetaData, columns: Iterable[list[int]]) -> list[list[int]]:
    """The columns' leaves, in sets whose pages fit in memory together. Usually there is one."""
    passes: list[list[int]] = [[]]
    held = 0
    for leaves in columns:
        size = sum(min(group.column(leaf).total_uncompressed_size, _PAGE_BYTES) for leaf in leaves)
        if held and held + size > _PASS_BYTES:
            passes.append([])
            held = 0
        passes[-1] += leaves
        held += size
    return passes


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
