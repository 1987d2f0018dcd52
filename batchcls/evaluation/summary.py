"""What `evaluate` reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ClassFigures:
    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True, kw_only=True)
class EvaluationSummary:
    rows: int
    rows_skipped: int
    rows_bad: int
    rows_unlabelled: int
    accuracy: float
    macro_f1: float
    weighted_f1: float
    micro_f1: float | None = None
    calibration_error: float
    precision_of_labelled: float | None
    classes: dict[str, ClassFigures]
    unseen_labels: list[str]
    report: str | None
    model_id: str
    seconds: float
