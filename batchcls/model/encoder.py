"""Text to token ids: the one way, for training and for scoring."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tokenizers
from numpy.typing import NDArray

from batchcls.model.lexicon import SEPARATOR, Kind, Lexicon
from batchcls.model.tokens import PAD, Tokens, with_slack
from batchcls.tables.arrays import int32_array, string_array, string_offsets

tokenizers.set_max_threads(1)  # Callers run a batch per core; a second pool would fight them.

SHORTCUT_BYTES = 1 << 19  # Below this, compiling a second tokenizer costs more than it saves.
SPACE = ord(" ")
_EMPTY, _ROW_END = string_array(["", f" {SEPARATOR} "])


@dataclass(frozen=True)
class Encoded:
    tokens: Tokens
    truncated: NDArray[np.bool_]
    counts: NDArray[np.uint16]
    """`[rows, Kind]`: how many tokens of each kind a row has."""

    @cached_property
    def known(self) -> NDArray[np.bool_]:
        """False for a blank row, and for one with unknown words and no known one."""
        readable = (self.counts[:, Kind.WORD] > 0) | (self.counts[:, Kind.UNKNOWN] == 0)
        known: NDArray[np.bool_] = readable & (self.tokens.lengths > 0)
        return known


class Encoder:
    """Thread-safe."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self._definition = tokenizers.Tokenizer.from_str(lexicon.tokenizer)
        kinds = np.frombuffer(lexicon.kinds.encode(), np.uint8) - ord("0")
        # Four 16-bit counters in one integer, so that one sum counts every kind.
        self._counters = np.eye(len(Kind), dtype=np.uint16).view(np.uint64).ravel()[kinds]

    def encode(self, texts: pa.StringArray) -> Encoded:
        whole = self.tokenize(texts)
        lengths = np.minimum(whole.lengths, self.lexicon.max_length)
        running = np.zeros(len(whole.ids) + 1, np.uint64)
        self._counters.take(whole.ids, out=running[1:], mode="clip")
        running.cumsum(out=running)
        counts = running[whole.starts + lengths] - running[whole.starts]
        return Encoded(
            Tokens(whole.ids, whole.starts, lengths),
            whole.lengths > lengths,
            counts.view(np.uint16).reshape(-1, len(Kind)),
        )

    def tokenize(self, texts: pa.StringArray) -> Tokens:
        """Every token of every text, however long. A null has none."""
        if texts.null_count:
            texts = pc.coalesce(texts, _EMPTY)
        offsets = string_offsets(texts)
        if not self.lexicon.plain_ascii or offsets[-1] - offsets[0] < SHORTCUT_BYTES:
            return _tokenize(self._tokenizer, _ended(texts))
        is_ascii = pc.string_is_ascii(texts)
        if is_ascii.true_count < len(texts) // 8:
            return _tokenize(self._tokenizer, _ended(texts))
        if not is_ascii.false_count:
            return _tokenize(self._ascii_tokenizer, pc.ascii_lower(_ended(texts)))
        order = np.from_dlpack(is_ascii.cast(pa.uint8())).argsort(kind="stable")
        ordered, others = texts.take(int32_array(order)), is_ascii.false_count
        parts = [
            _tokenize(self._tokenizer, _ended(ordered[:others])),
            _tokenize(self._ascii_tokenizer, pc.ascii_lower(_ended(ordered[others:]))),
        ]
        return Tokens.concatenate(parts)[order.argsort(kind="stable")]

    @cached_property
    def _tokenizer(self) -> tokenizers.CompiledTokenizer:
        return self._definition.compile()

    @cached_property
    def _ascii_tokenizer(self) -> tokenizers.CompiledTokenizer:
        """Gives lower-case ASCII the same ids in less than half the time."""
        bare = tokenizers.Tokenizer(self._definition.model)
        bare.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
        return bare.compile()


def _ended(texts: pa.StringArray) -> pa.StringArray:
    """A new array, each text followed by the separator.

    It must come before `ascii_lower`, which garbles an array whose first offset is not zero.
    """
    return pc.binary_join_element_wise(texts, _EMPTY, _ROW_END)


def _tokenize(tokenizer: tokenizers.CompiledTokenizer, texts: pa.StringArray) -> Tokens:
    """One call for all rows: an object for each would cost more than the tokenising."""
    ids = np.from_dlpack(tokenizer.encode(_joined(texts), add_special_tokens=False).ids_dlpack)
    ends = (ids == PAD).nonzero()[0]
    if len(ends) != len(texts):
        raise AssertionError(f"The tokenizer made {len(ends)} rows of {len(texts)}.")
    starts = np.zeros_like(ends)
    starts[1:] = ends[:-1] + 1
    lengths = ends - starts
    return Tokens(with_slack([ids], lengths.max(initial=0)), starts, lengths)


def _joined(texts: pa.StringArray) -> str:
    """Spoils the `_ended` texts. Control characters become spaces, so all separators are ours."""
    if not len(texts):
        return ""
    ends = string_offsets(texts)[1:]
    text = np.frombuffer(texts.buffers()[2], np.uint8, ends[-1])
    np.maximum(text, SPACE, out=text)
    text[ends - 2] = ord(SEPARATOR)
    return str(text.data, "utf-8").replace("\x7f", " ")
