"""What `evaluate` reports."""

from dataclasses import dataclass

from batchcls.model.file.card import Figures


@dataclass(frozen=True)
class ClassFigures:
    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True, kw_only=True)
class EvaluationSummary(Figures):
    rows: int
    rows_skipped: int
    rows_filtered: int
    rows_bad: int
    rows_unlabelled: int
    rows_to_teacher: int
    precision_of_labelled: float | None
    classes: dict[str, ClassFigures]
    unseen_labels: list[str]
    share_trained_on: float
    report: str | None
    model_id: str
    seconds: float
