"""What a model file says about itself, beside its graph. `docs/model-file.md` has every field."""

from dataclasses import dataclass, field, replace
from typing import Any

from batchcls.model.text.lexicon import Lexicon, from_version_1
from batchcls.model.trust.decisions import Rule
from batchcls.model.trust.drift import Baseline
from batchcls.model.trust.precision import PrecisionCurve
from batchcls.model.trust.referral import Referral
from batchcls.stored import Fields, StoredFormat


@dataclass(frozen=True, kw_only=True)
class Figures:
    """How a model did on some labelled rows."""

    accuracy: float
    accuracy_margin: float | None = None
    """Of its 95% interval."""

    macro_f1: float
    weighted_f1: float
    micro_f1: float | None = None
    calibration_error: float


@dataclass(frozen=True)
class Epoch:
    loss: float
    accuracy: float
    validation_loss: float
    validation_accuracy: float


@dataclass(frozen=True)
class AtShare:
    share: float
    figures: Figures


@dataclass(frozen=True)
class Teaching:
    name: str
    revision: str | None
    helps: bool
    fine_tuned: bool
    distilled: bool
    rows_unlabelled: int


@dataclass(frozen=True)
class Training:
    rows: int
    rows_validation: int
    class_sizes: list[int]
    shapes: dict[str, list[int]]
    """Of each array of weights, by its name."""

    history: list[Epoch]
    best_epoch: int
    embeddings_coverage: float | None
    texts_sketch: list[int] = field(default_factory=list)
    """To tell whether a file is mostly of rows that were trained on."""

    folds: int = 1
    teacher: Teaching | None = None


@dataclass(frozen=True)
class Card:
    labels: list[str]
    label_type: str
    text_columns: list[str]
    label_column: str | tuple[str, ...]
    lexicon: Lexicon
    rule: Rule
    precision_curve: PrecisionCurve
    baseline: Baseline
    settings: dict[str, Any]
    """Only ever shown to people."""

    validation: Figures
    training: Training
    referral: Referral | None = None
    """With a teacher in the file. `rule`, `precision_curve` and `baseline` are the TextCNN's."""

    by_share: list[AtShare] = field(default_factory=list)
    label_separator: str | None = None

    def without_teacher(self) -> "Card":
        alone = self.by_share[0].figures if self.by_share else self.validation
        return replace(self, referral=None, by_share=[], validation=alone)


def _from_version_1(card: Fields) -> Fields:
    return card | {"lexicon": from_version_1(card["lexicon"])}


# Its version is that of the model file and of the weights file too.
CARD = StoredFormat(Card, [_from_version_1])
