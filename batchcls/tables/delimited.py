"""CSV and TSV."""

import csv
import io
from collections.abc import Iterator

import pyarrow as pa

from batchcls.storage.location import Location
from batchcls.tables.arrays import string_array
from batchcls.tables.options import ReadOptions
from batchcls.tables.reader import TableReader, evened


class DelimitedReader(TableReader):
    def __init__(self, location: Location, options: ReadOptions, source: pa.NativeFile) -> None:
        super().__init__(location, options)
        text = io.StringIO(source.read().decode(options.encoding), newline="")
        names, *self._rows = csv.reader(text, strict=True)
        self.schema = pa.schema([(name, pa.string()) for name in names])

    def _batches(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        arrays = [string_array(cells) for cells in zip(*self._rows, strict=True)]
        if arrays:
            yield from evened([pa.record_batch(arrays, schema=self.schema).select(columns)])
