"""The one way in: open a file of any format as a table."""

import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pyarrow as pa

from batchcls.errors import InputError
from batchcls.options import spelt
from batchcls.storage.location import Location
from batchcls.tables.formats.base import (
    CHECK_PATH,
    REMOTE_READ_BYTES,
    TableReader,
    explaining_failures,
)
from batchcls.tables.formats.csv.reader import CsvReader, RawTsvReader, TsvReader
from batchcls.tables.formats.excel import ExcelReader
from batchcls.tables.formats.extensions import format_of
from batchcls.tables.formats.jsonl.reader import JsonLinesReader
from batchcls.tables.formats.lines import (
    ClassFileReader,
    DocumentReader,
    FastTextReader,
    LabelTabTextReader,
    LinesReader,
)
from batchcls.tables.formats.parquet.reader import ParquetReader
from batchcls.tables.options import Format, ReadOptions

OFFICE_FILES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # How ZIP and Excel 97 files begin.
_READERS: dict[str, type[TableReader]] = {
    Format.PARQUET: ParquetReader,
    Format.CSV: CsvReader,
    Format.TSV: TsvReader,
    Format.RAW_TSV: RawTsvReader,
    Format.JSONL: JsonLinesReader,
    Format.EXCEL: ExcelReader,
    Format.LINES: LinesReader,
    Format.LABEL_TAB_TEXT: LabelTabTextReader,
    Format.FASTTEXT: FastTextReader,
    Format.CLASS_FILES: ClassFileReader,
    Format.CLASS_FOLDERS: DocumentReader,
}


@contextmanager
def open_table(
    location: Location, options: ReadOptions, columns_if_empty: Sequence[str] = (), threads: int = 1
) -> Iterator[TableReader]:
    """A reader whose schema is complete. Whatever is wrong with the file raises InputError.

    A file with neither rows nor names, as Spark writes for an empty partition, is given
    `columns_if_empty` as string columns. The `threads` are for a format that is read through to
    learn its schema.
    """
    with open_bytes(location) as source:
        with explaining_failures(location):
            layout = options.format or format_of(location.name) or _unnamed(location, source)
            reader = _READERS[layout](location, options, source, threads)
        if not reader.schema.names and reader.row_count == 0:
            reader.schema = pa.schema(dict.fromkeys(columns_if_empty, pa.string()))
        yield reader


@contextmanager
def open_bytes(location: Location, if_missing: str = CHECK_PATH) -> Iterator[pa.NativeFile]:
    with ExitStack() as stack:
        with explaining_failures(location, if_missing):
            if location.is_local and not stat.S_ISREG(Path(location.path).stat().st_mode):
                raise InputError(f"{location} is a device or a pipe. Move it out of the input.")
            source = stack.enter_context(location.fs.open_input_file(location.path))
            if not location.is_local and source.size() <= REMOTE_READ_BYTES:
                source = pa.BufferReader(source.read_buffer())
        yield source


def _unnamed(location: Location, source: pa.NativeFile) -> Format:
    """Hive gives Parquet files no extension. No other format can be told safely by its content."""
    if source.read_at(4, 0) == b"PAR1":
        return Format.PARQUET
    if source.read_at(4, 0) in OFFICE_FILES:
        raise InputError(
            f"{location} is an archive, or a workbook of an older or other kind. Unpack it, or "
            "save it as .xlsx or CSV."
        )
    raise InputError(
        f"The name of {location} does not say how its rows are laid out. Pass {spelt('format')} "
        "with lines (a text a line), label-tab-text, fasttext (__label__x text), class-files "
        "(one <class>.txt per class), class-folders (a folder per class, a text a file), csv, "
        "tsv or jsonl. If it holds no rows, move it away, or choose the others with a glob."
    )
