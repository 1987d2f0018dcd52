"""What the first lines of a CSV or TSV file say about the rest."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice

import pyarrow as pa

from batchcls.options import spelt
from batchcls.tables.columns import NAMES_ARE_DATA, NAMES_HINT, distinct_names
from batchcls.tables.formats.csv.strict import Dialect, split_records

_SEPARATORS = ",\t;|"
_SAMPLE_RECORDS = 20
_LONGEST_NAME = 30  # Bytes.
_CLAUSE = re.compile("[\u3040-\u9fff]{7}")  # Of Chinese or Japanese.
_VALUE = re.compile(r"\d{5}|\w@\w|^[\d\W]+$")
_EXCEL_SEPARATOR = re.compile(rb'"?sep=([,\t;|])"?\s*', re.IGNORECASE)
_QUOTED = re.compile(rb'"[^"]*"')


@dataclass(frozen=True)
class Header:
    """It takes the first `line_count` lines. Rows have `width` cells, any past `names` empty."""

    dialect: Dialect
    names: list[str]
    width: int
    line_count: int
    looks_like_a_row: bool = False

    def unnamed(self) -> "Header":
        """For a file in which that line was the first row."""
        return Header(self.dialect, distinct_names([""] * self.width), self.width, 0)


def read_header(lines: list[bytes], usual: Dialect) -> Header | None:
    """The reading of the first record that fits the next ones best; None if it has none."""
    if declared := _EXCEL_SEPARATOR.fullmatch(lines[0]):
        return _header(lines, replace(usual, separator=declared[1].decode()), start=1)
    readings = (
        _header(lines, replace(usual, separator=separator), start=0)
        for separator in dict.fromkeys(usual.separator + _SEPARATORS)
        if separator == usual.separator or _may_separate(separator, lines[0])
    )
    headers = [header for header in readings if header]
    if len(headers) == 1:
        return headers[0]
    return max(headers, key=lambda header: _merit(header, lines), default=None)


def named_schema(names: list[str], first_row: str, is_like_a_row: bool) -> pa.Schema:
    """Columns of strings, with what to say if one that is wanted is not among them."""
    no_header = spelt("header", False)
    fields = [(name, pa.string()) for name in names]
    if is_like_a_row:
        hint = (
            f"{first_row} was read as the header, but looks like a row or a title. Remove a title, "
            f"or pass {no_header}: the columns are then column_1, column_2 and so on."
        )
        return pa.schema(fields, {NAMES_ARE_DATA: hint})
    hint = (
        f"{first_row} was read as the header: remove any title above the real one, or pass "
        f"{no_header} if there is none."
    )
    return pa.schema(fields, {NAMES_HINT: hint})


def is_made_up(first_row: str) -> bool:
    """Whether it starts as the header does that we write for rows which had none."""
    return bool(re.match(r'"?column_\d+\b', first_row))


def _may_separate(separator: str, line: bytes) -> bool:
    return separator.encode() in line or line.count(b'"') % 2 == 1


def _header(lines: list[bytes], dialect: Dialect, start: int) -> Header | None:
    record = next(split_records(lines, replace(dialect, spaced=True), start), None)
    if record is None or not record.cells:
        return None
    names = [cell.strip() for cell in record.cells]
    while len(names) > 1 and not names[-1]:
        names.pop()
    unquoted = _QUOTED.sub(b"x", b"".join(lines[start : record.end]))
    spaced = unquoted.count(f"{dialect.separator} ".encode()) >= len(names) - 1 > 0
    header = Header(
        replace(dialect, spaced=spaced),
        names,
        len(record.cells),
        record.end,
    )
    is_a_row = looks_like_a_row(names, _sample(header, lines))
    width = _row_width(header, lines)
    return replace(header, names=distinct_names(names), width=width, looks_like_a_row=is_a_row)


def looks_like_a_row(names: list[str], rows: list[list[str]]) -> bool:
    """Whether any name is like the cells below it: a number, an address, a label or a sentence."""
    for place, name in enumerate(names):
        cells = [row[place].strip() for row in rows if place < len(row)]
        is_wordy = _is_wordy(name) and 2 * sum(map(_is_wordy, cells)) >= len(cells)
        is_sentence = len(name.split()) > 3 and "(" not in name
        if (
            is_wordy
            or is_sentence
            or _CLAUSE.search(name)
            or (name and name in cells)
            or _VALUE.search(name)
        ):
            return True
    return False


def _is_wordy(cell: str) -> bool:
    return len(cell.split()) > 2 or len(cell.encode(errors="replace")) > _LONGEST_NAME


def _row_width(header: Header, lines: list[bytes]) -> int:
    """A trailing separator may be on the header, the rows or both."""
    named = len(header.names)
    rows = _sample(header, lines)
    widths = Counter(
        len(cells) for cells in rows if len(cells) >= named and are_blank(cells[named:])
    )
    # Unless the header has one too, a single row with a cell too many proves nothing.
    agreed = [width for width, count in widths.items() if count > len(rows) / 2]
    return agreed[0] if agreed else header.width


def _merit(header: Header, lines: list[bytes]) -> tuple[bool, int, int]:
    fitting = sum(len(cells) == header.width for cells in _sample(header, lines))
    return header.width > 1, fitting, len(header.names)


def _sample(header: Header, lines: list[bytes]) -> list[list[str]]:
    records = islice(split_records(lines, header.dialect, header.line_count), _SAMPLE_RECORDS)
    return [record.cells for record in records if record.cells and not are_blank(record.cells)]


def are_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()
