"""One file to hand to a colleague, in the format that its name says."""

import codecs
import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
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
from batchcls.tables.arrays import string_array
from batchcls.tables.columns import decoded
from batchcls.tables.formats.excel import OWN_SHEET
from batchcls.tables.nesting import is_list, relisted, retyped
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
        rows = zip(*map(_values, batch.columns), strict=True)
        file.writelines(_json(dict(zip(batch.schema.names, r, strict=True))) + "\n" for r in rows)

    with path.open("w", encoding="utf-8") as file:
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
    """Numbers and booleans as they are, and the rest as text: a list of labels with commas."""
    column = decoded(column)
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return column
    with suppress(pa.ArrowException):
        if not is_list(kind):
            return column.cast(pa.string())
        empty, comma, no_label = string_array(["", ", ", "[]"])
        items = column.flatten().cast(pa.string()).fill_null(empty)
        joined = pc.binary_join(relisted(column, items), comma)
        if pc.match_substring_regex(items, "[,;|]").true_count:
            return _quoting(relisted(column, items))
        return pc.if_else(pc.equal(joined, empty), no_label, joined)  # A blank would be no answer.
    return pa.array([None if v is None else _json(v) for v in _values(column)], pa.string())


def _quoting(lists: pa.ListArray) -> pa.StringArray:
    """Those with a separator in an item as JSON, which reads back as it was."""

    def cell(items: list[str]) -> str:
        is_plain = items and not any(separator in item for item in items for separator in ",;|")
        return ", ".join(items) if is_plain else _json(items)

    return pa.array(
        [None if each is None else cell(each) for each in lists.to_pylist()], pa.string()
    )


def _defused(cells: pa.Array) -> pa.Array:
    """An apostrophe makes text of what a spreadsheet would run as a formula."""
    if cells.type != pa.string():
        return cells
    runs = pc.and_not(*(pc.match_substring_regex(cells, each) for each in (_FORMULA, _NUMBER)))
    apostrophe, nothing = string_array(["'", ""])
    return pc.if_else(runs, pc.binary_join_element_wise(apostrophe, cells, nothing), cells)


def _values(column: pa.Array) -> list[Any]:
    if column.type == pa.float32():  # Or 0.9 would be 0.8999999761581421.
        column = column.cast(pa.string()).cast(pa.float64())
    # Python's times end in the year 9999, and have no nanoseconds.
    kind = retyped(column.type, lambda leaf: pa.string() if _is_time(leaf) else leaf)
    return list(map(_plain, (column if kind == column.type else column.cast(kind)).to_pylist()))


def _is_time(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_time(kind))


def _plain(value: Any) -> Any:
    """Neither JSON nor a sheet has NaN or bytes."""
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _json(value: Any) -> str:
    return json.dumps(_plain(value), ensure_ascii=False, default=str)
