"""Replacing the model in use with a candidate, and going back. `docs/schedulers.md` has more."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from batchcls.errors import InputError, ModelError
from batchcls.evaluation.copies import fingerprints
from batchcls.evaluation.job import read_truth, warn_if_trained_on
from batchcls.evaluation.options import TOLERANCE, PromotionOptions, TruthOptions
from batchcls.extras import require_extra
from batchcls.model.classifier import Classifier
from batchcls.model.file.card import Card
from batchcls.model.file.opening import ModelFile
from batchcls.model.file.slot import Slot
from batchcls.model.options import DecisionOptions
from batchcls.options import refuse_unknown, spelt
from batchcls.storage.location import Location
from batchcls.storage.locks import locking_file
from batchcls.storage.publishing import output_errors
from batchcls.tables.columns import join_text, resolve_columns
from batchcls.tables.label_column import LabelSource
from batchcls.tables.labelled import LabelledRows, read_aside
from batchcls.tables.options import ReadOptions

if TYPE_CHECKING:
    from batchcls.evaluation.outcomes import Outcomes

__all__ = ["TOLERANCE", "PromotionSummary", "promote", "roll_back"]

MAX_SHARE_SEEN = 0.5  # Short texts recur by chance, so some overlap is no mistake.


@dataclass(frozen=True, kw_only=True)
class PromotionSummary:
    """`model_id` is the model in use afterwards; `previous_*` describe the one in use before."""

    promoted: bool = False
    passes: bool = True
    model_id: str | None
    rows: int
    candidate_id: str
    candidate_macro_f1: float
    candidate_accuracy: float
    previous_id: str | None = None
    previous_macro_f1: float | None = None
    previous_accuracy: float | None = None
    difference: float | None = None
    difference_margin: float | None = None
    classes_gained: dict[str, float] = field(default_factory=dict)
    classes_lost: dict[str, float] = field(default_factory=dict)
    rows_changed: int | None = None
    tolerance: float


def promote(
    candidate: Classifier | str | os.PathLike[str],
    current: str | os.PathLike[str],
    *,
    holdout: Any,
    trained_on: Any = None,
    **options: Any,
) -> PromotionSummary:
    """Put `candidate` in the .onnx file `current`, unless it does worse on `holdout`.

    Worse means a macro-F1 lower by more than `tolerance`. Given the candidate's training rows as
    `trained_on`, a holdout that is mostly among them is refused. So is a model for another task;
    `label_column` says that the column has only been renamed. Safe to kill and to rerun.
    """
    refuse_unknown(options, PromotionOptions, TruthOptions, ReadOptions)
    chosen, truth = PromotionOptions.among(options), TruthOptions.among(options)
    require_extra("evaluate")
    slot, new = None if chosen.dry_run else Slot(current), Classifier.of(candidate)
    trial = _Trial(new, holdout, truth, ReadOptions.among(options), chosen.tolerance)
    if trained_on is not None:
        trial.refuse_seen(trained_on)
    if slot is None:
        return trial.against(_model_at(current))
    with locking_file(slot.location):
        summary = trial.against(old := _model_at(current))
        if not summary.passes:
            return summary
        slot.advance(new.file, old.file if old else None)
    return replace(summary, promoted=True, model_id=new.model_id)


def roll_back(current: str | os.PathLike[str], to: str | None = None) -> str:
    """Restore the model that `current` replaced, or the kept version `to`, and return its id."""
    slot = Slot(current)
    with locking_file(slot.location):
        return slot.go_back(to).stamp.model_id


def _model_at(path: str | os.PathLike[str]) -> Classifier | None:
    with output_errors(location := Location.of(path), "open"):
        is_there = location.kind() != "missing"
    return Classifier.load(path) if is_there else None


@dataclass(frozen=True)
class _Trial:
    candidate: Classifier
    holdout: Any
    truth: TruthOptions
    reading: ReadOptions
    tolerance: float

    def against(self, old: Classifier | None) -> PromotionSummary:
        from batchcls.evaluation.comparison import compare  # It needs the extra.

        new, theirs = self.candidate, self.truth.text_columns or (old.text_columns if old else ())
        rows = self._holdout(theirs)
        after = self._outcomes(new, rows)
        figures = after.figures()
        summary = PromotionSummary(
            model_id=old.model_id if old else None,
            rows=len(rows.labels),
            candidate_id=new.model_id,
            candidate_macro_f1=figures.macro_f1,
            candidate_accuracy=figures.accuracy,
            tolerance=self.tolerance,
        )
        if old is None:
            return summary
        _refuse_other_task(new.file, old.file, is_renamed=self.truth.label_column is not None)
        names = resolve_columns(rows.carried.schema, theirs, "The holdout", "text_columns")
        texts = pa.chunked_array([join_text(part, names) for part in rows.carried.to_batches()])
        before = self._outcomes(old, replace(rows, texts=texts))
        earlier, comparison = before.figures(), compare(after, before)
        difference = round(figures.macro_f1 - earlier.macro_f1, 6)
        return replace(
            summary,
            passes=-difference <= self.tolerance,
            previous_id=old.model_id,
            previous_macro_f1=earlier.macro_f1,
            previous_accuracy=earlier.accuracy,
            difference=difference,
            difference_margin=comparison.margin,
            classes_gained=comparison.gained,
            classes_lost=comparison.lost,
            rows_changed=comparison.rows_changed,
        )

    def _holdout(self, carried: Sequence[str] = ()) -> LabelledRows:
        card = self.candidate.file.card
        try:
            return read_truth(self.holdout, card, self.truth, self.reading, carried)
        except InputError:
            if not carried:
                raise
        self._holdout()  # Raises, unless only those columns were at fault.
        raise InputError(
            f"The model in use reads {', '.join(map(repr, carried))}, which the holdout lacks. Add "
            f"that, or pass {spelt('text_columns')} for both models to read the same."
        )

    def refuse_seen(self, trained_on: Any) -> None:
        choices = [self.candidate.text_columns, self.truth.text_columns]
        trained = read_aside(trained_on, list(filter(None, choices)), self.reading)
        seen = fingerprints(pa.chunked_array(trained, pa.string()))
        share = np.isin(fingerprints(self._holdout().texts), seen).mean()
        if share > MAX_SHARE_SEEN:
            raise InputError(
                f"{share:.0%} of the holdout's texts are among the training rows, so it would "
                "flatter the candidate. Take them out of the training data, and train again."
            )

    def _outcomes(self, model: Classifier, rows: LabelledRows) -> "Outcomes":
        from batchcls.evaluation.judging import judge_rows

        outcomes = judge_rows(model, rows, DecisionOptions())
        if 2 * outcomes.truth[:, len(model.labels) :].sum() > outcomes.truth.sum():
            column = self.truth.label_column or self.candidate.file.card.label_column
            raise InputError(
                f"{model.file.name} never saw most labels of the holdout's column {column!r}, so "
                "the figure would mean nothing. Pass a holdout and models for the same task."
            )
        warn_if_trained_on(model, rows)
        return outcomes


def _refuse_other_task(new: ModelFile, old: ModelFile, is_renamed: bool) -> None:
    ours, theirs = new.card, old.card
    remedy = "To start on another task, promote to another file"
    if 2 * len(set(ours.labels) & set(theirs.labels)) <= len(theirs.labels):
        difference = f"it lacks half or more of the {len(theirs.labels)} labels"
    elif ours.rule.is_multi_label != theirs.rule.is_multi_label:
        difference = "only one of them gives lists of labels"
    elif _label_columns(ours) != _label_columns(theirs) and not is_renamed:
        difference = f"it learnt column {ours.label_column!r}, not {theirs.label_column!r}"
        remedy += f"; if the column was only renamed, pass {spelt('label_column')}"
    else:
        return
    raise ModelError(f"{new.name} is not for the task of {old.name}: {difference}. {remedy}.")


def _label_columns(card: Card) -> set[str]:
    return {name.casefold() for name in LabelSource(card.label_column).columns}
