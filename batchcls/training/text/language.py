"""The tokens of a model to be, and their pretrained vectors, from whichever source was named."""

import logging
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from batchcls.errors import InputError, UsageError
from batchcls.model.text.lexicon import Cutting, Kind, Lexicon, digits
from batchcls.model.text.tokens import Rows
from batchcls.options import spelt
from batchcls.storage.location import Location
from batchcls.training.settings import Settings, Tokenization
from batchcls.training.text.counting import FEWEST_TEXTS, WordCounts, commonest, count_words
from batchcls.training.text.evidence import kind_of, weigh_tokens
from batchcls.training.text.hub_vectors import HUB_CUTTING, borrow
from batchcls.training.text.tokenizer import (
    CUTTINGS,
    as_tokens,
    is_unspaced,
    split_continuation,
    suitable_tokenization,
)
from batchcls.training.text.vector_files import SUFFIXES, read_vectors
from batchcls.training.text.vocabulary import choose_tokens, read_vocabulary

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Language:
    lexicon: Lexicon
    vocabulary: list[str]
    vectors: NDArray[np.float32] | None
    """`[tokens, size]`, zero for a token that has none."""

    @cached_property
    def whitened(self) -> NDArray[np.float32]:
        """The vectors with a mean of 0 and a deviation of 1, whatever scale their maker chose."""
        assert self.vectors is not None
        has_vector = self.vectors.any(1, keepdims=True)
        centred = (self.vectors - self.vectors.mean(0, where=has_vector)) * has_vector
        whitened: NDArray[np.float32] = centred / (centred.std(where=has_vector) + 1e-12)
        return whitened


class Lender(NamedTuple):
    """A source of vectors for the words of our own tokenizer: a file, or a teacher."""

    words: Callable[[Set[str]], list[str]]
    """Those that it knows in an alphabet, commonest first."""

    vectors: Callable[[Sequence[str]], NDArray[np.float32]]
    """Zero for a word that has none."""


def file_lender(texts: pa.ChunkedArray, rows: Rows, settings: Settings) -> Lender | None:
    """The vectors file that the settings name, if any. It is read once, for every fold."""
    if not settings.embeddings or _is_hub_model(settings.embeddings):
        return None
    location, cutting = Location.of(settings.embeddings), CUTTINGS[_tokenization(texts, settings)]
    counts = count_words(texts, rows, cutting)
    found = read_vectors(location, cutting, set(counts.common_words()), settings.vocab_size)
    if found.keys().isdisjoint(counts.whole):
        raise InputError(f"{location} has no word of the texts. Pass vectors for their language.")
    missing = np.zeros_like(next(iter(found.values())))

    def vector(token: str) -> NDArray[np.float32]:
        """A run that is no word stands for the longest one that it ends in."""
        endings = range(len(token) if is_unspaced(token, cutting) else 1)
        return next((found[token[cut:]] for cut in endings if token[cut:] in found), missing)

    return Lender(lambda _: list(found), lambda tokens: np.stack(list(map(vector, tokens))))


def learn_language(
    texts: pa.ChunkedArray, rows: Rows, settings: Settings, lender: Lender | None
) -> Language:
    """Only the given rows count, so that validation rows stay as strange as new ones."""
    if settings.embeddings and _is_hub_model(settings.embeddings):
        return _from_hub(settings.embeddings, count_words(texts, rows, HUB_CUTTING), settings)
    settings = replace(settings, tokens=_tokenization(texts, settings))
    cutting = CUTTINGS[settings.tokens]
    counts = count_words(texts, rows, cutting)
    lent = lender.words(set(commonest(counts.characters))) if lender else []
    offered = dict.fromkeys(filter(None, as_tokens(lent, replace(cutting, longest_run=1))))
    if settings.vocab:
        vocabulary = read_vocabulary(settings.vocab, settings.tokens)
    else:
        vocabulary = choose_tokens(counts, settings, offered)
    lexicon = _own_lexicon(vocabulary, counts, cutting, settings)
    ids = [n for n, t in enumerate(vocabulary) if t in offered or counts.whole[t] >= FEWEST_TEXTS]
    if not (lender and ids and (found := lender.vectors([vocabulary[n] for n in ids])).any()):
        return Language(lexicon, vocabulary, None)
    vectors = np.zeros((len(vocabulary), found.shape[1]), np.float32)
    vectors[ids] = found
    return Language(lexicon, vocabulary, vectors)


def _is_hub_model(given: str) -> bool:
    """A mistyped file name must not be sent to the hub as a model's name."""
    location = Location.of(given)
    return location.kind() != "file" and not location.name.lower().endswith(SUFFIXES)


def _tokenization(texts: pa.ChunkedArray, settings: Settings) -> Tokenization:
    return suitable_tokenization(texts) if settings.tokens == Tokenization.AUTO else settings.tokens


def _from_hub(model: str, counts: WordCounts, settings: Settings) -> Language:
    if settings.vocab or settings.tokens != Tokenization.AUTO:
        raise UsageError(
            f"{model} brings its own tokenizer. Drop {spelt('vocab')} and {spelt('tokens')}."
        )
    log.info("Loading the tokenizer and token vectors of %s", model)
    return Language(*borrow(model, counts, settings))


def _own_lexicon(
    vocabulary: list[str], counts: WordCounts, cutting: Cutting, settings: Settings
) -> Lexicon:
    """`vocabulary` starts with the separator and the unknown token."""
    tokens = list(map(split_continuation, vocabulary))
    kinds = [kind_of(*token, counts.characters.keys()) for token in tokens]
    kinds[:2] = Kind.MARK, Kind.UNKNOWN
    runs = [len(text) for text, _ in tokens[2:] if is_unspaced(text, cutting)]
    return Lexicon(
        reads_html=not settings.keep_markup,
        cutting=replace(cutting, longest_run=min(max(runs, default=1), cutting.longest_run)),
        vocabulary=vocabulary,
        borrowed=None,
        kinds=digits(kinds),
        evidence=weigh_tokens(tokens, kinds, counts.whole),
        max_length=settings.max_length,
    )
