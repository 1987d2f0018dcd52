"""The one way in: open a file of any format as a table."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import pyarrow as pa

from batchcls.errors import InputError
from batchcls.storage.location import Location
from batchcls.tables.delimited import DelimitedReader
from batchcls.tables.formats import format_of, output_stem
from batchcls.tables.options import Format, ReadOptions
from batchcls.tables.parquet import ParquetReader
from batchcls.tables.reader import BadRow, TableReader, explaining_failures

__all__ = ["BadRow", "TableReader", "open_table", "output_stem"]


@contextmanager
def open_table(location: Location, options: ReadOptions) -> Iterator[TableReader]:
    """A reader whose schema is complete. Whatever is wrong with the file raises InputError."""
    with ExitStack() as stack:
        with explaining_failures(location):
            source = stack.enter_context(location.fs.open_input_file(location.path))
            reader = _reader(location, options, source)
        _refuse_repeated_names(reader)
        yield reader


def _reader(location: Location, options: ReadOptions, source: pa.NativeFile) -> TableReader:
    layout = Format(options.format or format_of(location.name) or _unnamed(location, source))
    if layout is Format.PARQUET:
        return ParquetReader(location, options, source)
    return DelimitedReader(location, options, source)


def _unnamed(location: Location, source: pa.NativeFile) -> Format:
    """Hive gives Parquet files no extension. No other format can be told safely by its content."""
    if source.read_at(4, 0) == b"PAR1":
        return Format.PARQUET
    raise InputError(
        f"The name of {location} does not say how its rows are laid out. Pass --format with "
        "lines (a text a line), label-tab-text, fasttext (__label__x text), "
        "class-files (one <class>.txt per class), csv, tsv or jsonl."
    )


def _refuse_repeated_names(reader: TableReader) -> None:
    for name, count in Counter(reader.schema.names).items():
        if count > 1:
            raise InputError(
                f"{reader.location} has {count} columns named {name!r}. "
                "Give each column a name of its own."
            )
