"""Replacing the model in use with a candidate, and going back. `docs/schedulers.md` has more."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow.compute as pc

from batchcls.errors import InputError, ModelError, UsageError
from batchcls.evaluation.job import evaluate
from batchcls.model.classifier import Classifier
from batchcls.model.file import ModelFile, read_model
from batchcls.storage.location import Location
from batchcls.storage.locks import locking_file
from batchcls.storage.publishing import output_errors, publishing
from batchcls.tables.labelled import read_labelled

TOLERANCE = 0.01
MAX_SHARE_SEEN = 0.5  # Short texts recur by chance, so some overlap is no mistake.


@dataclass(frozen=True, kw_only=True)
class PromotionSummary:
    """`model_id` is the model in use afterwards; `previous_*` describe the one in use before."""

    promoted: bool
    model_id: str
    candidate_id: str
    candidate_macro_f1: float
    previous_id: str | None
    previous_macro_f1: float | None
    tolerance: float


def promote(
    candidate: Classifier | str | os.PathLike[str],
    current: str | os.PathLike[str],
    *,
    holdout: Any,
    trained_on: Any = None,
    tolerance: float = TOLERANCE,
) -> PromotionSummary:
    """Put `candidate` in the .onnx file `current`, unless it does worse on `holdout`.

    Worse means a macro-F1 lower by more than `tolerance`. Given the candidate's training rows as
    `trained_on`, a holdout that is mostly among them is refused. Safe to kill and to rerun.
    """
    if not 0 <= tolerance <= 1:
        raise UsageError(f"The tolerance is {tolerance}. Pass 0 to 1, such as {TOLERANCE}.")
    slot, new = _Slot(current), Classifier.of(candidate)
    if trained_on is not None:
        _refuse_seen(holdout, trained_on, new)
    new_f1 = evaluate(holdout, model=new).macro_f1
    with locking_file(slot.location):
        old = Classifier.load(current) if slot.is_filled() else None
        old_f1 = evaluate(holdout, model=old).macro_f1 if old else None
        promoted = old_f1 is None or round(old_f1 - new_f1, 6) <= tolerance
        if promoted:
            slot.advance(new.file, old.file if old else None)
    return PromotionSummary(
        promoted=promoted,
        model_id=old.model_id if old and not promoted else new.model_id,
        candidate_id=new.model_id,
        candidate_macro_f1=new_f1,
        previous_id=old.model_id if old else None,
        previous_macro_f1=old_f1,
        tolerance=tolerance,
    )


def roll_back(current: str | os.PathLike[str], to: str | None = None) -> str:
    """Restore the model that `current` replaced, or the kept version `to`, and return its id."""
    slot = _Slot(current)
    with locking_file(slot.location):
        wanted = slot.version(slot.replaced_by(read_model(current)) if to is None else to)
        with suppress(ModelError):  # A lost or damaged file is a good reason to go back.
            slot.keep(read_model(current))
        _write(slot.location, wanted.content)
    return wanted.stamp.model_id


def _refuse_seen(holdout: Any, trained_on: Any, candidate: Classifier) -> None:
    columns = (candidate.text_columns, candidate.file.card.label_column)
    held, trained = (read_labelled(rows, *columns).texts for rows in (holdout, trained_on))
    seen = trained.filter(pc.is_in(trained, held)).unique()  # Hashes only the smaller side.
    share = pc.mean(pc.is_in(held, seen)).as_py()
    if share > MAX_SHARE_SEEN:
        raise InputError(
            f"{share:.0%} of the holdout's texts are among the training rows, so it would flatter "
            "the candidate. Take them out of the training data, and train again."
        )


class _Slot:
    """`NAME.onnx`, and beside it `NAME.versions/`: each `ID.onnx`, and the id it `ID.replaced`."""

    def __init__(self, current: str | os.PathLike[str]) -> None:
        self.location = Location.of(current)
        stem = self.location.name.removesuffix(".onnx")
        if stem == self.location.name:
            raise UsageError(f"{self.location} is not an .onnx file. Pass the file that jobs read.")
        self._versions = self.location.parent / f"{stem}.versions"

    def is_filled(self) -> bool:
        with output_errors(self.location, "open"):
            return self.location.kind() != "missing"

    def advance(self, new: ModelFile, old: ModelFile | None) -> None:
        """The way back is stored before the file in use changes."""
        self.keep(new)
        if old and old.stamp.model_id != new.stamp.model_id:
            self.keep(old)
            _write(self._versions / f"{new.stamp.model_id}.replaced", old.stamp.model_id.encode())
        _write(self.location, new.content)

    def keep(self, model: ModelFile) -> None:
        _write(self._versions / f"{model.stamp.model_id}.onnx", model.content)

    def replaced_by(self, model: ModelFile) -> str:
        missing = f"{self.location} replaced no model. Name a version from {self._versions}."
        return self._read(f"{model.stamp.model_id}.replaced", missing).decode()

    def version(self, model_id: str) -> ModelFile:
        if not re.fullmatch(r"\w+", model_id):
            raise UsageError(f"{model_id!r} is not a model id. Pass one from {self._versions}.")
        name = f"{model_id}.onnx"
        missing = f"{self._versions} has no {name}. Pass the id of a version that it holds."
        return ModelFile(self._read(name, missing), str(self._versions / name))

    def _read(self, name: str, if_missing: str) -> bytes:
        with output_errors(self._versions / name, "read"):
            try:
                return (self._versions / name).read_bytes()
            except FileNotFoundError:
                raise ModelError(if_missing) from None


def _write(location: Location, content: bytes) -> None:
    with publishing(location) as path:
        path.write_bytes(content)
