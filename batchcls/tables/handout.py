"""One file to hand to a colleague, in the format that its name says."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from batchcls.errors import OutputError, UsageError
from batchcls.options import spelt
from batchcls.storage.location import Location
from batchcls.storage.locks import locking_file
from batchcls.storage.publishing import output_errors, publishing
from batchcls.tables.arrays import string_array, string_buffers
from batchcls.tables.columns import decoded
from batchcls.tables.formats.excel import OWN_SHEET
from batchcls.tables.json_text import as_json, as_strings, joined
from batchcls.tables.nesting import is_list, relisted
from batchcls.tables.writer import TableWriter

Write = Callable[[pa.RecordBatch], None]

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_575, 16_384, 32_767
EXACT_DIGITS = 15  # A spreadsheet rounds longer numbers, which spoils ids.
_FORMULA, _NUMBER = r"^\s*[=+@-]", r"^[+-](\d[\d.,]*([eE][+-]?\d+)?)?$"


def is_handout(name: str) -> bool:
    return name.lower().endswith((".csv", ".jsonl", ".xlsx"))


def check_handout(target: Location, overwrite: bool) -> None:
    """Raises if `handing_out` would. Worth calling before any long work."""
    if not (is_handout(target.name) or target.name.lower().endswith(".parquet")):
        raise UsageError(f"{target} names no format. End it in .csv, .xlsx, .jsonl or .parquet.")
    with output_errors(target):
        kind = target.kind()
    if kind == "folder":
        raise OutputError(f"{target} is a folder. Name a file.")
    if kind == "file" and not overwrite:
        raise OutputError(f"{target} exists. Pass {spelt('overwrite', True)}, or write elsewhere.")


@contextmanager
def handing_out(target: Location, schema: pa.Schema, overwrite: bool) -> Iterator[Write]:
    """The file appears whole when the block ends, or not at all."""
    writers = {"csv": _csv, "jsonl": _json_lines, "xlsx": _workbook, "parquet": _parquet}
    with locking_file(target):
        check_handout(target, overwrite)
        with publishing(target) as path:
            with writers[target.name.lower().rpartition(".")[2]](path, schema) as write:
                yield write
            check_handout(target, overwrite)  # Someone may have saved one meanwhile.


@contextmanager
def _parquet(path: Path, schema: pa.Schema) -> Iterator[Write]:
    with TableWriter(path, schema) as writer:
        yield writer.write
        writer.finish()


@contextmanager
def _csv(path: Path, schema: pa.Schema) -> Iterator[Write]:
    from pyarrow import csv

    def write(batch: pa.RecordBatch) -> None:
        cells = [_defused(_flat(column)) for column in batch.columns]
        csv.write_csv(pa.record_batch(cells, names), file, csv.WriteOptions(include_header=False))

    names = _defused(string_array(schema.names)).to_pylist()
    with pa.OSFile(str(path), "wb") as file:
        file.write(codecs.BOM_UTF8)  # Without it, Excel takes the text for another encoding.
        csv.write_csv(pa.table([pa.nulls(0, pa.string())] * len(names), names), file)
        yield write


@contextmanager
def _json_lines(path: Path, _: pa.Schema) -> Iterator[Write]:
    def write(batch: pa.RecordBatch) -> None:
        content, offsets = string_buffers(joined(as_json(batch.to_struct_array()), "\n"))
        file.write(content[offsets[0] : offsets[-1]].data)

    with path.open("wb") as file:
        yield write


@contextmanager
def _workbook(path: Path, schema: pa.Schema) -> Iterator[Write]:
    import xlsxwriter

    number = 0

    def add(row: Any) -> None:
        nonlocal number
        if number > SHEET_ROWS or len(row) > SHEET_COLUMNS:
            raise OutputError("There is too much for one sheet. Write .csv or .parquet instead.")
        for place, value in enumerate(row):
            is_exact = isinstance(value, float) or (
                isinstance(value, int) and abs(value) < 10**EXACT_DIGITS
            )
            if is_exact:
                sheet.write(number, place, value)
            elif value is not None and sheet.write_string(number, place, str(value)):
                raise OutputError(
                    f"Row {number:,} has over {CELL_CHARACTERS:,} characters in column "
                    f"{schema.names[place]!r}, too many for a sheet. Write .csv instead."
                )
        number += 1

    def write(batch: pa.RecordBatch) -> None:
        for row in zip(*(_values(_flat(column)) for column in batch.columns), strict=True):
            add(row)

    with TemporaryDirectory() as spool:
        book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": spool})
        sheet = book.add_worksheet(OWN_SHEET)
        sheet.freeze_panes(1, 0)
        add(schema.names)
        yield write
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        except xlsxwriter.exceptions.FileSizeError:
            raise OutputError("There is too much for a workbook. Write .csv instead.") from None


def _flat(column: pa.Array) -> pa.Array:
    """Numbers and booleans as they are, and the rest as text."""
    column = decoded(column)
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return column
    if is_list(kind) and not (pa.types.is_map(kind) or kind.value_type.num_fields):
        return _with_commas(column)
    return as_json(column) if kind.num_fields else as_strings(column)


def _with_commas(lists: pa.Array) -> pa.StringArray:
    """JSON for one that would not read back: a blank is no answer, and an item may hold a comma."""
    empty, comma = string_array(["", ", "])
    items = relisted(lists, as_strings(decoded(lists.flatten())).fill_null(empty))
    is_plain = pc.match_substring_regex(pc.binary_join(items, empty), "^[^,;|]+$")
    return pc.if_else(is_plain, pc.binary_join(items, comma), as_json(lists))


def _defused(cells: pa.Array) -> pa.Array:
    """An apostrophe makes text of what a spreadsheet would run as a formula."""
    if cells.type != pa.string():
        return cells
    runs = pc.and_not(*(pc.match_substring_regex(cells, each) for each in (_FORMULA, _NUMBER)))
    return pc.if_else(runs, joined("'", cells), cells)


def _values(column: pa.Array) -> list[Any]:
    """A sheet has no NaN."""
    if not pa.types.is_floating(column.type):
        return list(column.to_pylist())
    return [text and float(text) for text in as_json(column).to_pylist()]  # 0.9, not 0.8999999761.
