"""The teacher as a classifier: a head for each fold, on an encoder that is tuned if that pays."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from batchcls.model.text.tokens import Rows
from batchcls.tables.arrays import take
from batchcls.training.blend.calibration import fit_blend
from batchcls.training.data.dataset import Dataset
from batchcls.training.settings import Settings
from batchcls.training.teacher.head import Head, fit_head
from batchcls.training.teacher.reading import Encoding
from batchcls.training.teacher.transformer import Transformer
from batchcls.training.teacher.tuning import fine_tune
from batchcls.training.weights import Array

log = logging.getLogger(__name__)

MOST_LABELLED_ROWS = 30_000
TUNED_SHARE = 2 / 3  # Of the layers, from the top.
FEWEST_TUNING_ROWS = 1_500
MOST_TUNING_WORK = 5e12  # Tokens times the weights that are tuned: a few minutes of two cores.
USUAL_SHARPNESS = 0.3


@dataclass(frozen=True)
class FittedTeacher:
    encoding: Encoding
    heads: list[Head]
    """For each fold, scaled so that its logits are about calibrated."""

    validation_logits: Array
    loss: float
    unlabelled: Array
    """The vectors of the unlabelled rows."""

    is_fine_tuned: bool = False


def fit_teacher(
    transformer: Transformer, dataset: Dataset, unlabelled: pa.StringArray, settings: Settings
) -> FittedTeacher:
    lesson = dataset.lesson
    order = np.random.default_rng(settings.seed).permutation(len(lesson.copies))
    rows = np.sort(order[:MOST_LABELLED_ROWS])
    texts = take(lesson.texts, rows)
    encoding, tuned = Encoding.suited_to(transformer, texts), None
    vectors = _Vectors.of(encoding, texts, dataset)
    if settings.fine_tune and len(dataset.folds) == 1:
        frozen = _fitted(encoding, vectors, rows, dataset)
        if tuned := _tuned(frozen, texts, rows, dataset, settings.seed):
            other = _Vectors.of(tuned, texts, dataset)
            if _fitted(tuned, other, rows, dataset).loss < frozen.loss:
                encoding, vectors = tuned, other
    extra = encoding.vectors(unlabelled, "Reading unlabelled rows")
    return replace(
        _fitted(encoding, vectors, rows, dataset, extra), is_fine_tuned=encoding is tuned
    )


@dataclass(frozen=True)
class _Vectors:
    labelled: Array
    validation: Array

    @classmethod
    def of(cls, encoding: Encoding, texts: pa.StringArray, dataset: Dataset) -> "_Vectors":
        """A text that is among both is read once."""
        both = pa.concat_arrays([texts, dataset.validation.texts]).dictionary_encode()
        vectors = encoding.vectors(both.dictionary, "Reading labelled rows")[
            both.indices.to_numpy()
        ]
        return cls(vectors[: len(texts)], vectors[len(texts) :])


def _fitted(
    encoding: Encoding, vectors: _Vectors, rows: Rows, dataset: Dataset, extra: Array | None = None
) -> FittedTeacher:
    extra = vectors.labelled[:0] if extra is None else extra
    truth, heads = dataset.lesson.targets[rows].toarray(), []
    logits = np.zeros(dataset.truth.shape, np.float32)
    for fold in dataset.folds:
        is_used = fold.is_trained_on[rows]
        heads.append(
            fit_head(vectors.labelled[is_used], truth[is_used], extra, dataset.is_multi_label)
        )
        logits[fold.held] = heads[-1].logits(vectors.validation[fold.held])
    parts, expected = [logits[dataset.checking_rows]], dataset.truth[dataset.checking_rows]
    blend = fit_blend(parts, [USUAL_SHARPNESS], expected, dataset.is_multi_label)
    factor = blend.weights[0]
    scaled = [head.times(factor) for head in heads]
    return FittedTeacher(
        encoding, scaled, logits * factor, blend.mean_loss(parts, expected), unlabelled=extra
    )


def _tuned(
    frozen: FittedTeacher, texts: pa.StringArray, rows: Rows, dataset: Dataset, seed: int
) -> Encoding | None:
    """None where the rows are too few, or too long for enough of them to be afforded."""
    encoding, transformer = frozen.encoding, frozen.encoding.transformer
    fixed = min(round(len(transformer.layers) * (1 - TUNED_SHARE)), min(transformer.depths))
    weights = sum(array.size for layer in transformer.layers[fixed:] for array in layer)
    places = np.random.default_rng(seed).permutation(
        np.flatnonzero(dataset.folds[0].is_trained_on[rows])
    )
    tokens = encoding.reader.encode(texts.take(places))
    affordable = int(tokens.lengths.cumsum().searchsorted(MOST_TUNING_WORK / weights))
    if affordable < max(FEWEST_TUNING_ROWS, len(places) / 4):
        log.info("The teacher is not fine-tuned: the rows are too few, or too much text.")
        return None
    states = encoding.states(tokens[:affordable], fixed, "Reading rows to fine-tune on")
    truth = dataset.lesson.targets[rows[places[:affordable]]].toarray()
    tuned = fine_tune(
        transformer, frozen.heads[0], states, fixed, truth, dataset.is_multi_label, seed
    )
    return Encoding(tuned, encoding.is_int8)
