"""What `train` and `export_onnx` report."""

from dataclasses import dataclass

from batchcls.model.file.card import Figures, Teaching


@dataclass(frozen=True, kw_only=True)
class ExportSummary:
    file: str
    model_id: str
    precision: str
    fallback: str | None
    agreement: float
    rows_compared: int
    bytes: int
    seconds: float


@dataclass(frozen=True, kw_only=True)
class TrainSummary(ExportSummary, Figures):
    rows: int
    rows_skipped: int
    rows_filtered: int
    rows_bad: int
    rows_truncated: int
    rows_validation: int
    labels: dict[str, int]
    epochs: int
    best_epoch: int
    embeddings_coverage: float | None
    folds: int
    teacher: Teaching | None
    teacher_share: float
    report: str
