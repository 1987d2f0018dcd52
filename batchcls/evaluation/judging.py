"""Running a model on labelled rows."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from batchcls.errors import InputError
from batchcls.evaluation.outcomes import Outcomes
from batchcls.evaluation.truth import is_multi_label, truth_matrix
from batchcls.model.classifier import Classifier
from batchcls.model.options import LabelOptions
from batchcls.parallel import ordered_map
from batchcls.tables.labelled import LabelledRows

Judged = tuple[sparse.csr_array, NDArray[np.bool_], NDArray[np.float32]]


def judge_rows(classifier: Classifier, rows: LabelledRows, options: LabelOptions) -> Outcomes:
    card = classifier.file.card
    if is_multi_label(rows.labels) and not card.rule.is_multi_label:
        raise InputError(
            f"The rows have lists of labels, but {classifier.file.name} gives one label a row. "
            "Check --label-column and --model."
        )

    def judge(texts: pa.StringArray) -> Judged:
        verdict = classifier.judge(texts, options)
        return sparse.csr_array(verdict.predicted), verdict.labelled, verdict.decision.confidence

    masks, labelled, confidence = zip(
        *ordered_map(judge, rows.texts.chunks, classifier.threads), strict=True
    )
    truth, labels = truth_matrix(rows.labels, card.labels)
    predicted = sparse.vstack(masks, "csr")
    predicted.resize(truth.shape)
    return Outcomes(
        labels,
        truth,
        predicted,
        np.concatenate(labelled),
        np.concatenate(confidence),
        rows.texts,
        card.rule.is_multi_label,
    )
