"""What a model is, for `inspect`."""

import os
from dataclasses import dataclass
from typing import Any

from batchcls.model.classifier import Classifier
from batchcls.model.file import FORMAT_VERSION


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
    settings: dict[str, Any]


def inspect(model: Classifier | str | os.PathLike[str] | None = None) -> Description:
    """Say what a model is, as `batchcls inspect` does."""
    classifier = Classifier.of(model)
    file, card = classifier.file, classifier.file.card
    return Description(
        file=file.name,
        model_id=classifier.model_id,
        format_version=FORMAT_VERSION,
        precision=file.stamp.precision,
        bytes=len(file.content),
        labels=classifier.labels,
        multi_label=card.rule.is_multi_label,
        thresholds=card.rule.thresholds,
        vocabulary_size=len(card.lexicon.kinds),
        rows=card.training["rows"],
        rows_validation=card.training["rows_validation"],
        validation=card.validation,
        settings=card.settings,
    )
