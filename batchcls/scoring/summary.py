"""What a run reports, and when that is an error. `docs/scoring.md` describes each field."""

import logging
from dataclasses import dataclass, field
from typing import Literal

from batchcls.errors import BatchclsError, InputError
from batchcls.model.trust.tally import Tally
from batchcls.options import spelt

log = logging.getLogger(__name__)

FAR_MORE = 1.75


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
    action: Literal["score", "skip", "fail", "delete", "keep", "alter"]
    file: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class ScoreSummary:
    """Apart from `rows_skipped`, the rows and labels are those of the files that this run wrote."""

    rows: int = 0
    rows_unlabelled: int = 0
    rows_truncated: int = 0
    rows_to_teacher: int = 0
    rows_empty: int = 0
    rows_filtered: int = 0
    rows_bad: int = 0
    rows_skipped: int = 0
    labels: dict[str, int] = field(default_factory=dict)
    files_scored: int = 0
    files_skipped: int = 0
    files_failed: int = 0
    files_retyped: int = 0
    orphans_deleted: int = 0
    orphans_kept: int = 0
    failures: list[FailedFile] = field(default_factory=list)
    drift: list[PartitionDrift] = field(default_factory=list)
    plan: list[PlannedStep] | None = None
    min_confidence: float | None = None
    expected_coverage: float | None = None
    teacher_share: float = 0.0
    source_snapshot: str | None = None
    output_snapshot: str | None = None
    model_id: str = ""
    seconds: float = 0.0

    @classmethod
    def of(cls, tally: Tally, empty: int, filtered: int, bad: int) -> "ScoreSummary":
        return cls(
            rows=tally.rows,
            rows_unlabelled=tally.rows_unlabelled,
            rows_truncated=tally.rows_truncated,
            rows_to_teacher=tally.rows_to_teacher,
            rows_empty=empty,
            rows_filtered=filtered,
            rows_bad=bad,
            labels=dict(sorted(tally.labels.items())),
        )


class _WithSummary(BatchclsError):
    def __init__(self, message: str, summary: ScoreSummary) -> None:
        super().__init__(message, summary)  # Pickle makes an error again from its `args`.
        self.summary = summary

    def __str__(self) -> str:
        return str(self.args[0])


class FilesFailedError(_WithSummary, InputError):
    """Some inputs could not be scored. The others were, and `summary` accounts for all."""


class DriftError(_WithSummary):
    """Every output is written, but some rows are unlike those that the model learnt from."""

    exit_code = 3


def raise_or_warn(summary: ScoreSummary) -> None:
    """Failed files outrank drift, because only they are worth a retry."""
    if summary.rows_bad:
        log.warning(
            "Set aside %d malformed rows, in hidden .bad-rows.jsonl files.", summary.rows_bad
        )
    if summary.rows_filtered and not summary.rows:
        log.warning("%s took no row. Check its values, and their case.", spelt("where"))
    expected = summary.teacher_share * summary.rows
    if summary.rows_to_teacher > FAR_MORE * expected + 3 * expected**0.5 + 10:
        log.warning(
            "The teacher saw %s of the rows, not about %s, which slows the run: these are harder "
            "than the validation rows. Lower %s, or train on rows like these.",
            *(f"{summary.rows_to_teacher / summary.rows:.0%}", f"{summary.teacher_share:.0%}"),
            spelt("teacher_share"),
        )
    fatal = []
    for drift in summary.drift:
        where = "The input" if drift.partition == "." else f"Partition {drift.partition}"
        message = f"{where} has drifted: {'; '.join(drift.alarms)}"
        message += "" if message.endswith("?") else "."
        if drift.fails_run:
            fatal.append(message)
        elif drift.alarms:
            log.warning("%s", message)
    if summary.failures:
        message = summary.failures[0].error
        raise FilesFailedError(message + _others(summary.files_failed, "files failed"), summary)
    if fatal:
        advice = f" Check the input and {spelt('text_columns')}, or retrain."
        raise DriftError(fatal[0] + advice + _others(len(fatal), "partitions drifted"), summary)


def _others(count: int, what: str) -> str:
    return f" In all, {count:,} {what}; the summary lists them." if count > 1 else ""
