"""The linear branch: an SVM and naive Bayes over tokens and token pairs.

Both end up as a weight for each token and pair, so scoring pays for one pair of tables, whatever
went into them.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from batchcls.model.text.lexicon import Cutting
from batchcls.model.text.tokens import PAD
from batchcls.training.data.corpus import Corpus, Examples
from batchcls.training.linear.ngrams import Ngrams
from batchcls.training.linear.svm import Basis, RowBlock, fit_svm
from batchcls.training.text.tokenizer import is_unspaced, split_continuation
from batchcls.training.weights import Array

# The root mean square length of each kind of feature in a row.
NGRAM_SIZE, SPELLING_SIZE, VECTOR_SIZE = 0.82, 0.57, 0.5
BAYES_SMOOTHING = 0.15
MEASURED_ROWS = 4_000


class LinearBranch:
    def __init__(self, corpus: Corpus) -> None:
        vocabulary, lexicon = corpus.language.vocabulary, corpus.language.lexicon
        self.ngrams = Ngrams(corpus.everything.tokens, lexicon, len(corpus.dataset.labels))
        self._corpus = corpus
        analyzer = partial(_character_ngrams, cutting=lexicon.cutting)
        spellings = CountVectorizer(analyzer=analyzer, dtype=np.float32)
        self._spellings = sparse.csr_array(spellings.fit_transform(vocabulary))
        self._spellings.resize((self.ngrams.columns, self._spellings.shape[1]))

    def fit(self, examples: Examples) -> list[Array]:
        """The SVM's weights and those of naive Bayes, each `[columns, labels]`."""
        blocks = [
            RowBlock(
                self.ngrams.matrix(examples.tokens[rows]),
                examples.truth[rows],
                examples.weights[rows],
            )
            for rows in Ngrams.block_rows(examples.tokens)
        ]
        rows_with = np.zeros(self.ngrams.columns, np.float32)
        by_label = np.zeros((self.ngrams.columns, len(self._corpus.dataset.labels)), np.float32)
        for block in blocks:
            present = (block.counts > 0).astype(np.float32)
            rows_with += present.sum(0)
            by_label += ((block.truth * block.weights[:, None]).T @ present).T.toarray()
        rows_with[PAD] = by_label[PAD] = 0
        basis = self._basis(examples, rows_with, by_label)
        return [
            fit_svm(blocks, basis, self._corpus.dataset.class_weights),
            _bayes(by_label, BAYES_SMOOTHING),
        ]

    def _basis(self, examples: Examples, rows_with: Array, by_label: Array) -> Basis:
        step = max(1, len(examples) // MEASURED_ROWS)
        sample = self.ngrams.matrix(examples.tokens[::step])
        spelt = self._spellings.T
        own = sparse.diags_array(_importance(rows_with, by_label, len(examples)))
        spellings = self._spellings * _importance(
            spelt @ rows_with, spelt @ by_label, len(examples)
        )
        bias = sparse.csr_array(([np.float32(1)], ([PAD], [0])), (self.ngrams.columns, 1))
        parts = [
            own * (NGRAM_SIZE / _typical_length(sample @ own)),
            spellings * (SPELLING_SIZE / _typical_length(sample @ spellings)),
            bias,
        ]
        vectors = np.zeros((0, 0), np.float32)
        if self._corpus.language.vectors is not None:
            whitened = self._corpus.language.whitened
            vectors = whitened * _idf(rows_with[: len(whitened), None], len(examples))
            vectors *= VECTOR_SIZE / _typical_length(sample[:, : len(vectors)] @ vectors)
        return Basis(sparse.hstack(parts, "csr", np.float32), vectors)


def _character_ngrams(token: str, cutting: Cutting) -> list[str]:
    """They tie a word to its other forms, and give meaning to pieces that no training row has."""
    if token == "\0":
        return []
    if cutting.longest_run > 1 and is_unspaced(token, cutting):
        # Each character has a token, so with these every short run in a text is counted once.
        # The character counts twice: in new company it must speak without its usual runs.
        return [token[-1], *(token[cut:] for cut in range(len(token)))]
    text, continues = split_continuation(token)
    marked = f"{text}>" if continues else f"<{text}>"
    grams = [marked[i : i + size] for size in (3, 4, 5) for i in range(len(marked) - size + 1)]
    return grams or [marked]


def _bayes(by_label: Array, smoothing: float) -> Array:
    """How much likelier each feature is under each label than overall, as a logarithm."""
    occurs = by_label.any(1)
    smoothed = by_label[occurs] + np.float32(smoothing)
    overall = smoothed.sum(1, keepdims=True)
    ratios = np.zeros_like(by_label)
    ratios[occurs] = np.log(smoothed / smoothed.sum(0) / (overall / overall.sum()))
    return ratios


def _importance(rows_with: Array, by_label: Array, rows: int) -> Array:
    """Rare features, and those that lean to one label, are penalised least."""
    ratios = _bayes(by_label, 1.0)
    importance: Array = np.sqrt(np.maximum(ratios.max(1) - ratios.mean(1), 0)) * _idf(
        rows_with, rows
    )
    return importance


def _idf(rows_with: Array, rows: int) -> Array:
    idf: Array = np.log((rows + 1) / (np.minimum(rows_with, rows) + 1)) + 1
    return idf


def _typical_length(features: sparse.csr_array | NDArray[np.float32]) -> float:
    return float(np.sqrt((features * features).sum() / features.shape[0])) or 1.0
