"""CSV and TSV. Every column is a string, and every line ends up in a row, counted or set aside."""

import re
from collections.abc import Iterator
from itertools import chain

import pyarrow as pa

from batchcls.errors import InputError
from batchcls.options import spelt
from batchcls.tables.arrays import string_array
from batchcls.tables.formats.base import MAX_ROW_BYTES, ROW_LIMIT, BadRow, evened
from batchcls.tables.formats.blocks import Block, TextReader, encoding_remedy, shown
from batchcls.tables.formats.csv.header import (
    Header,
    are_blank,
    is_made_up,
    named_schema,
    read_header,
)
from batchcls.tables.formats.csv.native import end_of_sound_records, parse_natively
from batchcls.tables.formats.csv.strict import Dialect, Record, split_records

_EMPTY_LINES = re.compile(rb'(?:[ \t,;|"]*+(?:\r\n?|\n|\Z))*+')


class CsvReader(TextReader):
    _usual_dialect = Dialect(",")

    @property
    def _quotes_remedy(self) -> str:
        return 'Put the whole cell in quotes and write each " inside it as ""'

    def _read_schema(self) -> pa.Schema:
        self._unread = self._blocks()
        for block in self._unread:
            leading = _EMPTY_LINES.match(block.data)
            empty, block = block.split(leading.end() if leading else 0)
            self.empty_rows += empty.line_count
            if block.data:
                self._header = header = self._read_header(block)
                if not self.options.header:
                    return pa.schema(dict.fromkeys(header.names, pa.string()))
                return named_schema(
                    header.names, f"Line {block.first_line}", header.looks_like_a_row
                )
        self.row_count = 0
        return pa.schema([])

    def _read_header(self, block: Block) -> Header:
        lines = block.data.splitlines(keepends=True)
        header = read_header(lines, self._usual_dialect)
        raw = b"".join(lines[: header.line_count if header else 1])
        what = "header" if self.options.header else "row"
        where = f"{self.location}, line {block.first_line}: the {what}"
        try:
            raw.decode()
        except UnicodeDecodeError:
            encoding = self.options.encoding
            raise InputError(f"{where} is not valid {encoding}. {encoding_remedy()}.") from None
        if header is None:
            raise InputError(f"{where} has a stray quote or no names. {self._quotes_remedy}.")
        if not self.options.header and not is_made_up(raw.decode()):
            header, raw = (
                header.unnamed(),
                lines[0] if lines[0].lstrip(b'"')[:4] == b"sep=" else b"",
            )
        self._unread = chain([block.split(len(raw))[1]], self._unread)
        return header

    def _batches(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        schema = self.schema.remove_metadata()
        pieces = (pa.record_batch(arrays, schema=schema) for arrays in self._pieces() if arrays)
        return evened(piece.select(columns) for piece in pieces)

    def _pieces(self) -> Iterator[list[pa.Array]]:
        rest = Block(b"", 0)  # A record whose quoted cell goes on in the next block.
        for block in self._unread:
            if rest.data:
                block = Block(rest.data + block.data, rest.first_line)
            arrays, rest = self._parse_quickly(block) or self._parse_strictly(block, is_last=False)
            yield arrays
        if rest.data:
            yield self._parse_strictly(rest, is_last=True)[0]

    def _parse_quickly(self, block: Block) -> tuple[list[pa.Array], Block] | None:
        dialect = self._header.dialect
        end = None if dialect.spaced else end_of_sound_records(block.data, dialect)
        if end is None or len(block.data) > MAX_ROW_BYTES:
            return None
        if end == 0:
            return [], block
        whole, rest = block.split(end) if end < len(block.data) else (block, Block(b"", 0))
        arrays = parse_natively(whole, self._header)
        return (arrays, rest) if arrays and self._is_beyond_doubt(whole, len(arrays[0])) else None

    def _is_beyond_doubt(self, block: Block, rows: int) -> bool:
        return True

    def _parse_strictly(self, block: Block, *, is_last: bool) -> tuple[list[pa.Array], Block]:
        lines = block.data.splitlines(keepends=True)
        rows, rest = [], Block(b"", 0)
        for record in split_records(lines, self._header.dialect):
            number = block.first_line + record.start
            if record.is_unclosed and not is_last:
                unfinished = b"".join(lines[record.start :])
                if len(unfinished) <= MAX_ROW_BYTES:
                    rest = Block(unfinished, number)
                    break
            if row := self._row(record, lines[record.start : record.end], number):
                rows.append(row)
        return [string_array(cells) for cells in zip(*rows, strict=True)], rest

    def _row(self, record: Record, lines: list[bytes], number: int) -> list[str] | None:
        """The record's named cells, or None once it has been counted or set aside."""
        raw, cells, named = b"".join(lines), record.cells, len(self._header.names)
        if self._decoded(raw, number) is None:
            return None
        if cells is not None and self._is_empty(cells):
            self.empty_rows += 1
        elif fault := self._fault(record, lines):
            self._set_aside(BadRow(number, fault[0], shown(raw)), fault[1])
        elif cells:
            return cells[:named]
        return None

    def _is_empty(self, cells: list[str]) -> bool:
        if self._header.width == 1 and len(cells) == 1:
            return False  # `""` is how writers keep a lone empty cell from being a blank line.
        return not any(cells) or (len(cells) == 1 and are_blank(cells))

    def _fault(self, record: Record, lines: list[bytes]) -> tuple[str, str] | None:
        """What is wrong with a record, and the remedy."""
        cells, named = record.cells, len(self._header.names)
        if sum(map(len, lines)) > MAX_ROW_BYTES:
            return f"the row is over {ROW_LIMIT}", "Shorten or remove it"
        if cells is None:
            if b'\\"' in lines[0]:
                remedy = """Write it as "" (in Spark: .option("escape", '"'))"""
                return 'a quote inside a cell is written as \\"', remedy
            if record.is_unclosed:
                return f"a quote is not closed within the file or {ROW_LIMIT}", self._quotes_remedy
            return "a quoted cell has text after its closing quote", self._quotes_remedy
        if len(cells) == self._header.width and are_blank(cells[named:]):
            return None
        if len(cells) == named and cells[-1]:
            return None  # It lacks only the trailing separator.
        reason = f"the row should have {self._header.width} cells, but has {len(cells)}"
        return (
            reason,
            f"Add missing cells and quote those that hold {self._header.dialect.separator!r}",
        )


class TsvReader(CsvReader):
    """Half of the world's TSV quotes its cells as CSV does; in the rest a quote is only text."""

    _usual_dialect = Dialect("\t")

    @property
    def _quotes_remedy(self) -> str:
        return f"Pass {spelt('format', 'raw-tsv')} if quotes are only text in this file"

    def _is_beyond_doubt(self, block: Block, rows: int) -> bool:
        return rows == block.line_count

    def _fault(self, record: Record, lines: list[bytes]) -> tuple[str, str] | None:
        tabs = self._header.width - 1
        if len(lines) > 1 and tabs and all(line.count(b"\t") == tabs for line in lines):
            reason = f"quotes join {len(lines)} lines that each look like a whole row"
            return reason, f"{self._quotes_remedy} and {spelt('format', 'csv')} if they mark cells"
        return super()._fault(record, lines)


class RawTsvReader(CsvReader):
    _usual_dialect = Dialect("\t", quoted=False)
