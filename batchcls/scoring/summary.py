"""What a run reports. `docs/scoring.md` describes each field."""

from dataclasses import dataclass, field
from typing import Literal

from batchcls.errors import BatchclsError, InputError


@dataclass(frozen=True)
class FailedFile:
    file: str
    error: str


@dataclass(frozen=True)
class PartitionDrift:
    partition: str
    alarms: list[str]
    label_mix: str | None
    fails_run: bool


@dataclass(frozen=True)
class PlannedStep:
    action: Literal["score", "skip", "fail", "delete", "keep"]
    file: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class ScoreSummary:
    """Apart from `rows_skipped`, the rows and labels are those of the files that this run wrote."""

    rows: int = 0
    rows_unlabelled: int = 0
    rows_truncated: int = 0
    rows_empty: int = 0
    rows_bad: int = 0
    rows_skipped: int = 0
    labels: dict[str, int] = field(default_factory=dict)
    files_scored: int = 0
    files_skipped: int = 0
    files_failed: int = 0
    orphans_deleted: int = 0
    orphans_kept: int = 0
    failures: list[FailedFile] = field(default_factory=list)
    drift: list[PartitionDrift] = field(default_factory=list)
    plan: list[PlannedStep] | None = None
    min_confidence: float | None = None
    expected_coverage: float | None = None
    model_id: str = ""
    seconds: float = 0.0


class FilesFailedError(InputError):
    """Some inputs could not be scored. The others were, and `summary` accounts for all."""

    summary: ScoreSummary

    def __init__(self, message: str, summary: ScoreSummary) -> None:
        super().__init__(message)
        self.summary = summary


class DriftError(BatchclsError):
    """Every output is written, but some rows are unlike those that the model learnt from."""

    exit_code = 3
    summary: ScoreSummary

    def __init__(self, message: str, summary: ScoreSummary) -> None:
        super().__init__(message)
        self.summary = summary
