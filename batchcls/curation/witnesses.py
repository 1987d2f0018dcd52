"""What the other rows say about each row and label. A row and its copies have no say in that."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize, scale

from batchcls.progress import report_progress
from batchcls.training.data.corpus import tokenize
from batchcls.training.data.dataset import Dataset
from batchcls.training.data.split import Fold
from batchcls.training.linear.branch import LinearBranch
from batchcls.training.settings import Settings
from batchcls.training.teacher.head import fit_head
from batchcls.training.teacher.reading import Encoding
from batchcls.training.teacher.transformer import load_teacher
from batchcls.training.weights import Array

FOLDS, FOLDS_OF_MANY, MANY_ROWS = 10, 4, 5_000
MOST_NEIGHBOURS, ROWS_AT_ONCE, CHARACTERS_COMPARED = 3_000, 2_000, 500
NEARNESS = 1.5  # How much more the nearest rows count.


class Witnesses:
    """The linear branch and, with a teacher, a head on its vectors; and each row's neighbours."""

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        self._dataset, lesson = dataset, dataset.lesson
        self._random = np.random.default_rng(settings.seed)
        self._copy_of = np.unique(lesson.copies, return_inverse=True)[1]
        every_row = Fold(np.ones(len(lesson.copies), bool), np.zeros(0, np.intp))
        self._corpus = tokenize(dataset, every_row, lesson, None, settings)
        self._linear, self._vectors = LinearBranch(self._corpus), None
        starts = pc.utf8_slice_codeunits(lesson.texts, 0, CHARACTERS_COMPARED).to_pylist()
        spelling = TfidfVectorizer(
            analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, dtype=np.float32
        )
        self._spaces = [spelling.fit(starts[:: len(starts) // MANY_ROWS + 1]).transform(starts)]
        if name := settings.teacher:
            texts = pa.concat_arrays(lesson.texts.chunks)
            transformer = load_teacher(name, lesson.texts)
            self._vectors = Encoding.suited_to(transformer, texts).vectors(
                texts, "Reading labelled rows"
            )
            last_layer = self._vectors[:, -transformer.width :]
            spaces = scale(self._vectors.astype(float)), last_layer - last_layer.mean(0)
            self._spaces += [normalize(space).astype(np.float32) for space in spaces]

    def scores(self, is_trusted: NDArray[np.bool_]) -> list[Array]:
        """Several of `[rows, labels]`, from the trusted rows."""
        near = [each for space in self._spaces for each in self._neighbours(space, is_trusted)]
        return [*self._out_of_fold(is_trusted), *near]

    def _out_of_fold(self, is_trusted: NDArray[np.bool_]) -> Array:
        examples, readable = self._corpus.everything, self._corpus.user_rows
        count = FOLDS if len(is_trusted) <= MANY_ROWS else FOLDS_OF_MANY
        folds = self._random.permutation(self._copy_of.max() + 1)[self._copy_of] % count
        shape = (2 + (self._vectors is not None), *self._dataset.lesson.targets.shape)
        logits = np.zeros(shape, np.float32)
        for fold in range(count):
            used = np.flatnonzero(((folds != fold) & is_trusted)[readable])
            held = np.flatnonzero((folds == fold)[readable])
            if not (len(used) and len(held)):
                continue
            counts = self._linear.ngrams.matrix(examples.tokens[held])
            logits[:2, readable[held]] = [counts @ fit for fit in self._linear.fit(examples[used])]
            if self._vectors is not None:
                vectors, truth = self._vectors[readable[used]], examples.truth[used].toarray()
                head = fit_head(vectors, truth, vectors[:0], self._dataset.is_multi_label)
                logits[2, readable[held]] = head.logits(self._vectors[readable[held]])
            report_progress("Judging labels", fold + 1, count)
        return logits

    def _neighbours(self, space: sparse.csr_matrix | Array, is_trusted: NDArray[np.bool_]) -> Array:
        """How like each label's rows a row is: on average, and the nearest of them."""
        others = self._random.permutation(np.flatnonzero(is_trusted))[:MOST_NEIGHBOURS]
        truth = self._dataset.lesson.targets[others].toarray()
        found = np.zeros((2, len(is_trusted), truth.shape[1]), np.float32)
        for start in range(0, len(is_trusted), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            likeness = space[rows] @ space[others].T
            likeness = likeness.toarray() if sparse.issparse(likeness) else likeness
            counts = self._copy_of[rows, None] != self._copy_of[others]
            size = np.maximum(counts.sum(1, keepdims=True), 1)
            likeness = (likeness - (likeness * counts).sum(1, keepdims=True) / size) * counts
            likeness /= np.sqrt((likeness**2).sum(1, keepdims=True) / size) + 1e-6
            found[0, rows] = likeness @ truth / np.maximum(counts @ truth, 1)
            found[1, rows] = np.log(np.exp(NEARNESS * likeness) * counts @ truth + 0.3)
        return found
