"""The transformer that a model asks about the rows on which its TextCNN is in doubt.

It is an ONNX file of its own, which the model file holds as its first, unused constant. So it costs
nothing until it is asked, and a program that knows nothing of teachers can still run the TextCNN.
"""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from batchcls.model.file.graph import INPUT, OUTPUT, open_graph
from batchcls.model.text.borrowed import Borrowed
from batchcls.model.text.tokens import Rows, Tokens
from batchcls.model.trust.decisions import Probabilities
from batchcls.parallel import ordered_map

CONSTANT, READING_KEY, STUDENT = "batchcls.teacher", "batchcls.reading", "student"
TOKENS_PER_CALL = 512  # The widest layer then stays in a core's own cache.
CHARACTERS_PER_TOKEN = 16  # More than any text has, so the middle of a long one is not tokenised.
# The constant's name, then the tag of its bytes and their number, seven bits to a byte.
_HEADER = re.compile(re.escape(CONSTANT.encode()) + rb"\x4a([\x80-\xff]*[\x00-\x7f])")
_HEADER_BYTES = 64


@dataclass(frozen=True)
class Reading:
    tokenizer: str
    """The `tokenizer.json`, which may lack the tokens of scripts that training did not meet."""

    prefix: str
    max_length: int


class Reader:
    """Texts to the teacher's own ids. Thread-safe."""

    def __init__(self, reading: Reading) -> None:
        self._prefix, self._reach = reading.prefix, reading.max_length // 2
        self.tokenizer = Borrowed(reading.tokenizer)

    def encode(self, texts: pa.StringArray) -> Tokens:
        """Of a long text, its start and its end."""
        reach = CHARACTERS_PER_TOKEN * self._reach
        given = [self._prefix + " ".join(_ends(text, reach)) for text in texts.to_pylist()]
        framed = (self.tokenizer.ids(text, is_framed=True) for text in given)
        rows = [np.concatenate(_ends(ids, self._reach)) for ids in framed]
        # A graph needs at least one token.
        rows = [row if len(row) else np.zeros(1, np.int32) for row in rows]
        lengths = np.array([len(row) for row in rows], np.intp)
        return Tokens.end_to_end(np.concatenate([np.zeros(0, np.int32), *rows]), lengths)


class Teacher:
    """Thread-safe."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._opening, self._all_cores = threading.Lock(), threading.Lock()

    def probabilities(
        self, texts: pa.StringArray, student: Probabilities, threads: int = 1
    ) -> Probabilities:
        """Of the teacher and the TextCNN together, given those of the TextCNN alone."""
        with self._opening:
            session, reader = self._opened
        tokens = reader.encode(texts)
        calls, result = list(equal_lengths(tokens)), np.empty_like(student)

        def run(rows: Rows) -> Any:
            return session.run([OUTPUT], {INPUT: tokens.padded(rows), STUDENT: student[rows]})[0]

        # One batch can take many seconds, so it gets every core, and the batches take turns.
        threads = min(threads, max(len(calls), 1))
        with self._all_cores if threads > 1 else nullcontext():
            for rows, found in zip(calls, ordered_map(run, calls, threads), strict=True):
                result[rows] = found
        return result

    @cached_property
    def _opened(self) -> tuple[Any, Reader]:
        session = open_graph(self._content)
        stored = json.loads(session.get_modelmeta().custom_metadata_map[READING_KEY])
        return session, Reader(Reading(stored["tokenizer"], stored["prefix"], stored["max_length"]))


def split_at_teacher(content: bytes) -> tuple[bytes, bytes, bytes]:
    """What stands before the teacher, the teacher if there is one, and the TextCNN."""
    if not (header := _HEADER.search(content, 0, _HEADER_BYTES)):
        return b"", b"", content
    end = header.end() + sum((byte & 0x7F) << 7 * place for place, byte in enumerate(header[1]))
    return content[: header.end()], content[header.end() : end], content[end:]


def equal_lengths(tokens: Tokens) -> Iterator[Rows]:
    order = tokens.lengths.argsort(kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(tokens.lengths[order])) + 1):
        step = max(1, TOKENS_PER_CALL // int(tokens.lengths[rows].max(initial=1)))
        yield from (rows[start : start + step] for start in range(0, len(rows), step))


def _ends(items: Any, reach: int) -> list[Any]:
    return [items] if len(items) <= 2 * reach else [items[:reach], items[-reach:]]
