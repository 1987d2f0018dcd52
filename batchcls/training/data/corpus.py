"""One fold's rows as tokens, in a vocabulary that only its training rows chose."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from batchcls.errors import InputError
from batchcls.model.text.encoder import Encoded, Encoder, joined
from batchcls.model.text.tokens import Rows, Tokens
from batchcls.progress import report_progress
from batchcls.training.data.dataset import Dataset, Lesson
from batchcls.training.data.split import Fold
from batchcls.training.settings import Settings
from batchcls.training.text.evidence import widened
from batchcls.training.text.language import Language, Lender, learn_language
from batchcls.training.weights import Array


@dataclass(frozen=True)
class Examples:
    tokens: Tokens
    truth: sparse.csr_array
    weights: Array

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, rows: Rows) -> "Examples":
        return Examples(self.tokens[rows], self.truth[rows], self.weights[rows])


@dataclass(frozen=True)
class Corpus:
    dataset: Dataset
    language: Language
    everything: Examples
    """The rows of the lesson, with any that were set aside for validation."""

    training: Examples
    checking: Examples
    """The fold's validation rows that the model could get right."""

    user_rows: Rows
    """Which of the user's rows have any token."""

    rows_truncated: int

    @cached_property
    def token_counts(self) -> NDArray[np.int64]:
        """How often each token occurs in the training rows."""
        tokens, size = self.training.tokens, len(self.language.vocabulary)
        counts = np.zeros(size, np.int64)
        for rows in tokens.groups(1 << 22):
            counts += np.bincount(tokens[rows].flat(), minlength=size)
        return counts


def tokenize(
    dataset: Dataset, fold: Fold, lesson: Lesson, lender: Lender | None, settings: Settings
) -> Corpus:
    """`lesson` starts with the user's rows. Any after them are all trained on."""
    own = len(fold.is_trained_on)
    is_trained_on = np.pad(fold.is_trained_on, (0, len(lesson.copies) - own), constant_values=True)
    rows = lesson.distinct[is_trained_on[lesson.distinct]]
    language = learn_language(lesson.texts, rows, settings, lender)
    encoder = Encoder(language.lexicon)
    encoded = encode(encoder, lesson.texts)
    everything = Examples(encoded.tokens, lesson.targets, lesson.weights)
    readable = encoded.tokens.lengths > 0
    training = everything[np.flatnonzero(readable & is_trained_on)]
    if not len(training):
        raise InputError("No text has a visible character. Check the text's column.")
    rows = np.intersect1d(fold.held, dataset.checking_rows)
    held = encoder.encode(dataset.validation.texts.take(rows)).tokens
    return Corpus(
        dataset=dataset,
        language=replace(language, lexicon=widened(language.lexicon, training.tokens)),
        everything=everything[np.flatnonzero(readable)],
        training=training,
        checking=Examples(held, sparse.csr_array(dataset.truth[rows]), np.ones(len(rows), "f4")),
        user_rows=np.flatnonzero(readable[:own]),
        rows_truncated=int(encoded.truncated[:own].sum()),
    )


def encode(encoder: Encoder, texts: pa.ChunkedArray) -> Encoded:
    parts, rows = [], 0
    for chunk in texts.chunks:
        parts.append(encoder.encode(chunk))
        report_progress("Reading texts", rows := rows + len(chunk), len(texts))
    return joined(parts)
