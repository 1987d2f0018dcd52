"""Fitting the TextCNN: each branch on its own loss in every fold, then one blend of them all."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from batchcls.model.file.card import Epoch
from batchcls.model.text.encoder import Encoded, Encoder, joined
from batchcls.training.blend.judgement import Judgement, judge
from batchcls.training.blend.mix import fit_mix
from batchcls.training.cnn.trainer import Convolution, fit_convolution
from batchcls.training.data.corpus import Corpus, tokenize
from batchcls.training.data.dataset import Dataset, Lesson
from batchcls.training.data.split import Fold
from batchcls.training.linear.branch import LinearBranch
from batchcls.training.settings import Settings
from batchcls.training.text.language import Lender
from batchcls.training.weights import Array, Weights

log = logging.getLogger(__name__)

WORTH_REFITTING = 1.03  # Times the training rows.

Course = Callable[[int], tuple[Lesson, Lender | None]]  # What each fold learns from.


@dataclass(frozen=True)
class Branches:
    corpus: Corpus
    convolution: Convolution
    linear: LinearBranch | None
    fits: list[Array]

    def read(self, texts: pa.StringArray) -> tuple[Encoded, list[Array]]:
        """The tokens, and the logits that a `Mix` weighs."""
        encoded = Encoder(self.corpus.language.lexicon).encode(texts)
        parts = [self.convolution.runner.logits(encoded.tokens)]
        if self.linear:
            counts = self.linear.ngrams.matrix(encoded.tokens)
            parts += [counts @ fit for fit in self.fits]
        return encoded, parts


@dataclass(frozen=True)
class Student:
    folds: list[Branches]
    encoded: Encoded
    """Each validation row as the fold that held it read it, so its ids are of no further use."""

    judgement: Judgement

    @property
    def corpus(self) -> Corpus:
        return self.folds[-1].corpus

    @property
    def curve(self) -> tuple[list[Epoch], int]:
        """The epochs of a typical fold, and the best of them."""
        typical = _typical(self.folds)
        return typical.history, typical.best_epoch

    def probabilities(self, fold: int, texts: pa.StringArray) -> Array:
        return self.judgement.mix.probabilities(self.folds[fold].read(texts)[1])

    def network(self) -> Weights:
        """Its linear branch is fitted again, with any rows that the last fold held."""
        last, corpus = self.folds[-1], self.corpus
        fits = last.fits
        if last.linear and len(corpus.everything) > WORTH_REFITTING * len(corpus.training):
            fits = last.linear.fit(corpus.everything)
        ngrams = last.linear.ngrams if last.linear else None
        return self.judgement.mix.network(last.convolution.weights, ngrams, fits)


def fit_student(dataset: Dataset, settings: Settings, course: Course) -> Student:
    folds: list[Branches] = []
    for number, fold in enumerate(dataset.folds):
        corpus = tokenize(dataset, fold, *course(number), settings)
        log.info(
            "Training on %s rows%s", f"{len(corpus.training):,}", _place(number, dataset.folds)
        )
        # With no rows to say when to stop, it stops where the other folds did.
        epochs = settings.epochs if len(corpus.checking) else _typical(folds).best_epoch
        convolution = fit_convolution(corpus, replace(settings, epochs=epochs))
        linear = LinearBranch(corpus) if settings.linear_branch else None
        folds.append(
            Branches(corpus, convolution, linear, linear.fit(corpus.training) if linear else [])
        )
    read = [
        branches.read(dataset.validation.texts.take(fold.held))
        for branches, fold in zip(folds, dataset.folds, strict=True)
        if len(fold.held)
    ]
    order = np.concatenate([fold.held for fold in dataset.folds]).argsort()
    encodings, parts = zip(*read, strict=True)
    by_part = [np.concatenate(each)[order] for each in zip(*parts, strict=True)]
    return Student(folds, joined(list(encodings))[order], judge(by_part, dataset, fit_mix))


def _typical(folds: list[Branches]) -> Convolution:
    checked = [fold.convolution for fold in folds if fold.convolution.history]
    return sorted(checked, key=lambda each: each.best_epoch)[len(checked) // 2]


def _place(number: int, folds: list[Fold]) -> str:
    return f", for fold {number + 1} of {len(folds) - 1}" if number < len(folds) - 1 else ""
