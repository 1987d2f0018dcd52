"""What the text formats share: a file as blocks of whole lines of UTF-8."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from batchcls.errors import InputError
from batchcls.options import spelt
from batchcls.tables.formats.base import (
    MAX_ROW_BYTES,
    REMOTE_READ_BYTES,
    ROW_LIMIT,
    BadRow,
    TableReader,
)
from batchcls.tables.formats.extensions import compression_of

BLOCK_BYTES = 1 << 20
LF, CR = b"\n\r"


@dataclass(frozen=True)
class Block:
    """Lines that end in LF, CRLF or CR. Whatever could not be decoded is invalid UTF-8 here."""

    data: bytes
    first_line: int

    @cached_property
    def line_count(self) -> int:
        codes = np.frombuffer(self.data, np.uint8)
        ends = codes == LF
        if CR in self.data:
            ends[:-1] |= (codes[:-1] == CR) & ~ends[1:]
        return int(np.count_nonzero(ends[:-1])) + bool(self.data)

    def split(self, at: int) -> tuple["Block", "Block"]:
        head = Block(self.data[:at], self.first_line)
        return head, Block(self.data[at:], self.first_line + head.line_count)

    def native_stream(self) -> pa.NativeFile:
        """A copy in Arrow's memory: its readers abort at exit if they still hold Python's."""
        copy = pa.allocate_buffer(len(self.data))
        memoryview(copy).cast("B")[:] = self.data
        return pa.BufferReader(copy)


class TextReader(TableReader):
    def _blocks(self) -> Iterator[Block]:
        """The file from its start, without a byte order mark."""
        rest = Block(b"", 1)
        for chunk in self._chunks():
            data = rest.data + chunk if rest.data else chunk
            if len(data) > MAX_ROW_BYTES and _first_line_is_too_long(data):
                raise InputError(
                    f"{self.location}, line {rest.first_line}: the row is over {ROW_LIMIT}. "
                    "Shorten or remove it."
                )
            # A final CR waits, because its LF may open the next chunk.
            end = after_last_line(data, len(data) - data.endswith(b"\r"))
            block, rest = Block(data, rest.first_line).split(end)
            if block.data:
                yield block
        if rest.data:
            yield rest

    def _chunks(self) -> Iterator[bytes]:
        size = self._source.size()
        if not size:
            return

        def opened() -> pa.NativeFile:
            return pa.input_stream(
                self._source.get_stream(0, size),
                compression=compression_of(self.location.name),
                buffer_size=None if self.location.is_local else min(size, REMOTE_READ_BYTES),
            )

        # Our own CSV files say what they are, whatever --encoding the other inputs need.
        if self.options.encoding == "utf-8" or opened().read(3) == codecs.BOM_UTF8:
            chunks = iter(partial(opened().read, BLOCK_BYTES), b"")
        else:
            chunks = self._recoded(opened())
        yield next(chunks, b"").removeprefix(codecs.BOM_UTF8)
        yield from chunks

    def _recoded(self, stream: pa.NativeFile) -> Iterator[bytes]:
        text = io.TextIOWrapper(stream, self.options.encoding, "surrogateescape", newline="")
        try:
            while chunk := text.read(BLOCK_BYTES):
                yield chunk.encode(errors="surrogatepass")
        except UnicodeError:
            raise InputError(
                f"{self.location} is not valid {self.options.encoding}. {encoding_remedy()}."
            ) from None

    def _decoded(self, raw: bytes, line: int) -> str | None:
        """The row as text, or None once it has been set aside."""
        try:
            return raw.decode()
        except UnicodeDecodeError:
            reason = f"the row is not valid {self.options.encoding}"
            self._set_aside(BadRow(line, reason, shown(raw)), encoding_remedy())
            return None

    def _filled_lines(self, block: Block) -> Iterator[tuple[int, str]]:
        """Number and text of each line that is neither blank nor undecodable."""
        for number, raw in enumerate(block.data.splitlines(), block.first_line):
            line = self._decoded(raw, number)
            if line and not line.isspace():
                yield number, line
            elif line is not None:
                self.empty_rows += 1


def after_last_line(data: bytes, end: int) -> int:
    """The position after the last line end in `data[:end]`, or 0."""
    after_lf = data.rfind(LF, 0, end) + 1
    return max(after_lf, data.rfind(CR, after_lf, end) + 1)


def shown(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace").rstrip("\r\n")


def _first_line_is_too_long(data: bytes) -> bool:
    return not after_last_line(data, MAX_ROW_BYTES + 1)


def encoding_remedy() -> str:
    return f"Pass the file's {spelt('encoding')} (such as gbk, utf-16 or cp1252)"
