"""JSON Lines or an array of objects, read twice: once to learn every field, once for the rows.

Arrow parses each block against the fields known so far. Only a block that it refuses, for a new
field, a changed type, a row of over a megabyte or a fault, is read line by line.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain, islice, starmap
from typing import Any

import pyarrow as pa
import pyarrow.json as arrow_json

from batchcls.errors import InputError
from batchcls.parallel import ordered_map
from batchcls.tables.columns import IS_ONE_OBJECT, ROWS_REMEDY
from batchcls.tables.formats.base import BadRow, evened
from batchcls.tables.formats.blocks import Block, TextReader
from batchcls.tables.formats.jsonl.array import as_lines, starts_an_array
from batchcls.tables.formats.jsonl.strict import parse_record
from batchcls.tables.formats.jsonl.types import Shape, json_array

MAX_FIELDS = 2_000
_SAMPLE_LINES = 4
_BLOCK_CELLS = 1 << 21
_NULL = re.compile(rb"(?:^|[\r\n])[ \t]*null")
_WORTH_THREADS = 4 << 20  # Bytes.


class JsonLinesReader(TextReader):
    def _read_schema(self) -> pa.Schema:
        self._shape = Shape()
        blocks = ((block, self._known_fields()) for block in self._narrow_blocks())
        threads = self._threads if self._source.size() > _WORTH_THREADS else 1
        with closing(ordered_map(_tried, blocks, threads)) as trials:
            self.row_count = sum(starmap(self._survey, trials))
        schema, name = pa.schema(self._shape.arrow_fields(final=True)), self.location.name
        # Spark calls its JSON Lines part-*.json.
        is_json = ".json." in f"{name.lower()}." and not name.startswith("part-")
        is_lone = (
            is_json and self.row_count == 1 and not self.options.format and self._unit == "line"
        )
        has_others = any(kind.num_fields for kind in schema.types)
        return schema.with_metadata({IS_ONE_OBJECT: ""}) if is_lone and has_others else schema

    def _chunks(self) -> Iterator[bytes]:
        chunks = super()._chunks()
        start = next(chunks, b"")
        if re.match(rb"\s*{\s*\n", start):
            raise InputError(
                f"{self.location} is one object over several lines, not rows. {ROWS_REMEDY}."
            )
        if not starts_an_array(start):
            return chain([start], chunks)
        self._unit = "item"
        return as_lines(chain([start], chunks), self.location)

    def _known_fields(self) -> pa.Schema:
        return pa.schema(self._shape.arrow_fields(final=False))

    def _narrow_blocks(self) -> Iterator[Block]:
        return chain.from_iterable(map(self._narrowed, self._blocks()))

    def _narrowed(self, block: Block) -> Iterator[Block]:
        """Every row has a cell for every field, so the more fields, the fewer rows at once."""
        if block.line_count * self._shape.places <= _BLOCK_CELLS:
            yield block
            return
        lines, most = block.data.splitlines(keepends=True), _BLOCK_CELLS // self._shape.places
        for start in range(0, len(lines), most):
            part = Block(b"".join(lines[start : start + most]), block.first_line + start)
            yield from self._narrowed(part)

    def _survey(self, block: Block, fields: pa.Schema, parsed: pa.Table | None) -> int:
        """Learn the block's fields, set its faults aside and count its rows."""
        if block.first_line == 1:
            for raw in islice(block.data.splitlines(), _SAMPLE_LINES):
                with suppress(ValueError):
                    self._observe(parse_record(raw.decode()))
        if fields != self._known_fields():  # More have been learnt since it was tried.
            *_, parsed = _tried((block, self._known_fields()))
        if parsed is not None and self._holds_nothing_new(block, parsed):
            return block.line_count
        rows = 0
        for number, line in self._filled_lines(block):
            if (record := self._record(number, line)) is not None:
                self._observe(record)
                rows += 1
        return rows

    def _observe(self, record: dict[str, Any]) -> None:
        if len(record) <= MAX_FIELDS:
            self._shape.observe(record)
        if max(len(record), len(self._shape.children)) > MAX_FIELDS:
            raise InputError(
                f"{self.location} has more than {MAX_FIELDS} different fields. "
                "Move those whose names are data into one nested object."
            )

    def _holds_nothing_new(self, block: Block, rows: pa.Table) -> bool:
        return len(rows) == block.line_count and not any(
            self._shape.may_overlook_long_integers(batch.to_struct_array())
            for batch in rows.to_batches()
        )

    def _record(self, number: int, line: str) -> dict[str, Any] | None:
        try:
            return parse_record(line)
        except ValueError as error:
            self._set_aside(
                BadRow(number, str(error), line), f"Make each {self._unit} one JSON object"
            )
            return None

    def _batches(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        schema = pa.schema([self.schema.field(name) for name in columns])
        bad_lines = [row.line for row in self.bad_rows]
        blocks = self._narrow_blocks()
        return evened(batch for block in blocks for batch in self._rows(block, schema, bad_lines))

    def _rows(self, block: Block, schema: pa.Schema, bad_lines: list[int]) -> list[pa.RecordBatch]:
        first = block.first_line
        bad = {
            *bad_lines[
                bisect_left(bad_lines, first) : bisect_left(bad_lines, first + block.line_count)
            ]
        }
        if not bad:
            with suppress(pa.ArrowInvalid):
                return list(_parsed(block, schema, "ignore").to_batches())
        lines = enumerate(block.data.splitlines(), first)
        texts = ((number, raw.decode()) for number, raw in lines if number not in bad)
        records = [
            record
            for number, line in texts
            if line.strip() and (record := self._record(number, line)) is not None
        ]
        return [pa.RecordBatch.from_struct_array(json_array(records, pa.struct(schema)))]


def _tried(task: tuple[Block, pa.Schema]) -> tuple[Block, pa.Schema, pa.Table | None]:
    """With the block's rows, if they fit those fields."""
    try:
        rows = _parsed(*task, "error")
        # Before version 27, Arrow lets invalid UTF-8 pass, and takes `null` for a row.
        rows.validate(full=True)
    except pa.ArrowInvalid:
        return *task, None
    has_null = all(column.null_count for column in rows.columns) and _NULL.search(task[0].data)
    return *task, None if has_null else rows


def _parsed(block: Block, schema: pa.Schema, other_fields: str) -> pa.Table:
    return arrow_json.read_json(
        block.native_stream(),
        arrow_json.ReadOptions(use_threads=False, block_size=len(block.data) + 1),
        arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior=other_fields),
    )
