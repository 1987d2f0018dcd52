"""The user's labelled rows, checked and split."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from batchcls.errors import InputError
from batchcls.evaluation.copies import Fingerprints, fingerprints
from batchcls.evaluation.truth import distinct_labels, is_multi_label, truth_matrix
from batchcls.model.text.tokens import Rows
from batchcls.options import spelt
from batchcls.tables.arrays import take
from batchcls.tables.labelled import LabelledRows
from batchcls.training.data.classes import (
    checked_labels,
    class_weights,
    validation_truth,
    warn_about_classes,
    warn_about_rows,
)
from batchcls.training.data.split import Fold, given_rows, split_rows
from batchcls.training.settings import ClassWeight, Settings
from batchcls.training.weights import Array


@dataclass(frozen=True)
class Lesson:
    """Rows to learn from."""

    texts: pa.ChunkedArray
    copies: Fingerprints
    targets: sparse.csr_array
    """`[rows, labels]`: 1 for a label of the user's, and a probability for a teacher's."""

    weights: Array

    @cached_property
    def distinct(self) -> Rows:
        """The first row of each text."""
        return np.sort(np.unique(self.copies, return_index=True)[1])

    def __add__(self, other: "Lesson") -> "Lesson":
        return Lesson(
            pa.chunked_array([*self.texts.chunks, *other.texts.chunks], pa.string()),
            np.concatenate([self.copies, other.copies]),
            sparse.vstack([self.targets, other.targets], "csr"),
            np.concatenate([self.weights, other.weights]),
        )


@dataclass(frozen=True)
class Validation:
    rows: Rows
    """Their places among the rows that they were drawn from."""

    texts: pa.StringArray
    copies: Fingerprints
    truth: sparse.csr_array
    labels: list[str]
    """The columns of `truth`: the model's labels, then any that only these rows have."""


@dataclass(frozen=True)
class Dataset:
    labels: list[str]
    label_type: str
    is_multi_label: bool
    class_weights: NDArray[np.float32]
    lesson: Lesson
    validation: Validation
    folds: list[Fold]

    @cached_property
    def truth(self) -> NDArray[np.bool_]:
        """Of the validation rows, for the model's labels."""
        return np.asarray(self.validation.truth[:, : len(self.labels)].toarray())

    @cached_property
    def checking_rows(self) -> Rows:
        """The validation rows that the model could get right."""
        return np.flatnonzero(self.truth.any(1) | self.is_multi_label)


def prepare(data: LabelledRows, given: LabelledRows | None, settings: Settings) -> Dataset:
    labels = checked_labels(data.labels, settings)
    truth, _ = truth_matrix(data.labels, labels)
    warn_about_classes(labels, truth.sum(0))
    warn_about_rows(data, labels)
    copies = fingerprints(data.texts)
    if given is None:
        texts, held_copies, held_truth, names = data.texts, copies, truth, labels
        split = split_rows(copies, truth, settings.seed)
    else:
        texts, held_copies = given.texts, fingerprints(given.texts)
        held_truth, names = validation_truth(given.labels, data.labels, labels)
        split = given_rows(held_copies, held_truth, copies)
    rows = split.validation
    # Thresholds undo any shift towards rare labels, so multi-label only gains from the weights.
    usual = ClassWeight.BALANCED if is_multi_label(data.labels) else ClassWeight.NONE
    dataset = Dataset(
        labels=labels,
        label_type=str(distinct_labels(data.labels).type),
        is_multi_label=is_multi_label(data.labels),
        class_weights=class_weights(truth.sum(0), settings.class_weight or usual),
        lesson=Lesson(data.texts, copies, truth.astype(np.float32), np.ones(len(copies), "f4")),
        validation=Validation(rows, take(texts, rows), held_copies[rows], held_truth[rows], names),
        folds=split.folds,
    )
    if not len(dataset.checking_rows):
        raise InputError(
            "No row is left to validate on: that takes two different texts with the same label. "
            f"Add rows, or pass {spelt('validation')} with rows that have the training labels."
        )
    return dataset
