"""What a model is, for `inspect`."""

import os
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from batchcls.model.classifier import Classifier
from batchcls.model.file.card import Teaching
from batchcls.model.options import DecisionOptions
from batchcls.model.text.encoder import Encoder

TOKENS_ALONE, TOKENS_WITH_TEACHER = 1_000_000, 6_000  # Enough to time.


@dataclass(frozen=True)
class Choice:
    """What a share of rows sent to the teacher gains, and what it costs on this machine."""

    share: float
    accuracy: float
    macro_f1: float
    rows_per_second: int


@dataclass(frozen=True, kw_only=True)
class Description:
    file: str
    model_id: str
    format_version: int
    precision: str
    bytes: int
    labels: list[Any]
    multi_label: bool
    thresholds: list[float] | None
    vocabulary_size: int
    rows: int
    rows_validation: int
    validation: dict[str, float]
    teacher: Teaching | None
    teacher_share: float
    shares: list[Choice]
    settings: dict[str, Any]


def inspect(model: Classifier | str | os.PathLike[str] | None = None) -> Description:
    """Say what a model is, as `batchcls inspect` does."""
    classifier = Classifier.of(model)
    file, card = classifier.file, classifier.file.card
    return Description(
        file=file.name,
        model_id=classifier.model_id,
        format_version=file.format_version,
        precision=file.stamp.precision,
        bytes=len(file.content),
        labels=classifier.labels,
        multi_label=card.rule.is_multi_label,
        thresholds=card.rule.thresholds,
        vocabulary_size=len(card.lexicon.kinds),
        rows=card.training.rows,
        rows_validation=card.training.rows_validation,
        validation={name: v for name, v in vars(card.validation).items() if v is not None},
        teacher=card.training.teacher,
        teacher_share=classifier.teacher_share(DecisionOptions()),
        shares=choices(classifier),
        settings=card.settings,
    )


def choices(classifier: Classifier) -> list[Choice]:
    """Timed on made-up texts of the usual length. Empty for a model without a teacher."""
    card = classifier.file.card
    if not card.by_share:
        return []
    words = np.array(Encoder(card.lexicon).everyday_words())
    length = round(2**card.baseline.means.log_length)

    def seconds_per_row(share: float, tokens: int) -> float:
        picks = np.random.default_rng(0).integers(len(words), size=(tokens // length + 1, length))
        texts = [" ".join(row) for row in words[picks].tolist()]
        classifier.predict(texts[:1], teacher_share=share)
        started = time.perf_counter()
        classifier.predict(texts, teacher_share=share)
        return (time.perf_counter() - started) / len(texts)

    alone, asking = seconds_per_row(0, TOKENS_ALONE), seconds_per_row(1, TOKENS_WITH_TEACHER)
    speeds = (1 / (alone + each.share * max(asking - alone, 0)) for each in card.by_share)
    return [
        Choice(each.share, each.figures.accuracy, each.figures.macro_f1, int(float(f"{speed:.2g}")))
        for each, speed in zip(card.by_share, speeds, strict=True)
    ]
