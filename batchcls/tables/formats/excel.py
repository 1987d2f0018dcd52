"""One sheet of an Excel workbook. As in CSV, every column is a string."""

import datetime
import logging
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any
from xml.etree.ElementTree import ParseError

import pyarrow as pa

from batchcls.errors import InputError
from batchcls.options import spelt
from batchcls.tables.arrays import string_array
from batchcls.tables.columns import distinct_names
from batchcls.tables.formats.base import BadRow, TableReader, evened
from batchcls.tables.formats.csv.header import is_made_up, looks_like_a_row, named_schema

log = logging.getLogger(__name__)

OWN_SHEET = "batchcls"
MOST_UNPACKED_BYTES = 2 << 30
SAMPLE_ROWS, ROWS_AT_ONCE = 200, 256
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ParseError, TypeError, ValueError)
_ESCAPED = re.compile("_x(00[01][0-9A-F]|005F)_")  # As a workbook holds control characters.


class ExcelReader(TableReader):
    _unit = "row"

    def _read_schema(self) -> pa.Schema:
        with self._reading():
            self._rows = self._filled_rows(self._sheet())
            start = list(islice(self._rows, SAMPLE_ROWS))
        if not start:
            self.row_count = 0
            return pa.schema([])
        (number, first), rest = start[0], [cells for _, cells in start[1:]]
        has_header = self.options.header or is_made_up(first[0])
        names = [cell.strip() for cell in first] if has_header else []
        width = max(map(len, [first, *rest]))
        self._rows = chain(start[has_header:], self._rows)
        distinct = distinct_names(names + [""] * (width - len(names)))
        if not self.options.header:
            return pa.schema(dict.fromkeys(distinct, pa.string()))
        return named_schema(distinct, f"Row {number}", looks_like_a_row(names, rest))

    def _sheet(self) -> Any:
        import openpyxl

        if (
            sum(part.file_size for part in zipfile.ZipFile(self._source).filelist)
            > MOST_UNPACKED_BYTES
        ):
            raise InputError(f"{self.location} unpacks to over 2 GiB. Save the sheet as CSV.")
        sheets = openpyxl.load_workbook(self._source, read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # Some programs state wrong ones.
        if wanted := self.options.sheet:
            chosen = [sheet for sheet in sheets if sheet.title.casefold() == wanted.casefold()]
            if not chosen and len(sheets) == 1:  # The flag may be meant for another input.
                if sheets[0].title != OWN_SHEET:
                    log.warning(
                        "%s has no sheet %r, so its only one is read.", self.location, wanted
                    )
                return sheets[0]
        else:
            shown = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
            chosen = [sheet for sheet in shown if any(map(_cells, sheet.values))] or sheets[:1]
        if len(chosen) != 1:
            problem = f"no sheet {wanted!r}" if wanted else "several sheets"
            titles = ", ".join(repr(sheet.title) for sheet in chosen or sheets)
            raise InputError(
                f"{self.location} has {problem}. Pass {spelt('sheet')} with one of: {titles}."
            )
        return chosen[0]

    def _filled_rows(self, sheet: Any) -> Iterator[tuple[int, list[str]]]:
        last = 0  # Empty rows after the last are only formatting.
        for number, values in enumerate(sheet.values, 1):
            if cells := _cells(values):
                self.empty_rows, last = self.empty_rows + number - last - 1, number
                yield number, cells

    def _batches(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        return evened(self._pieces([self.schema.names.index(name) for name in columns], columns))

    def _pieces(self, places: list[int], names: list[str]) -> Iterator[pa.RecordBatch]:
        width = len(self.schema)
        while True:
            with self._reading():
                part = list(islice(self._rows, ROWS_AT_ONCE))
            if not part:
                return
            for number, cells in part:
                if len(cells) > width:
                    reason = f"the row has a cell in column {len(cells)}, which has no name"
                    self._set_aside(BadRow(number, reason, "\t".join(cells)), "Name the column")
            rows = [cells + [""] * (width - len(cells)) for _, cells in part if len(cells) <= width]
            yield pa.record_batch([string_array([row[n] for row in rows]) for n in places], names)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):  # Of styles that it does not know.
                yield
        except _DAMAGE:
            raise InputError(
                f"{self.location} is not a whole .xlsx workbook, or has a password. Open it, and "
                "save it as .xlsx without one, or as CSV."
            ) from None


def _cells(values: tuple[Any, ...]) -> list[str]:
    """Up to the last that is filled."""
    cells = list(map(_as_text, values))
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), value)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value).removesuffix(".0")
