"""All that an export needs: the float weights and the card."""

import hashlib
import io
import json
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from batchcls.errors import ModelError
from batchcls.model.file.card import CARD, Card
from batchcls.storage.location import Location
from batchcls.stored import LaterVersion, to_json
from batchcls.training.weights import Array, Weights

if TYPE_CHECKING:
    from batchcls.training.teacher.weights import TeacherWeights

PREFIX, SUFFIX = "weights-", ".npz"


@dataclass(frozen=True)
class Checkpoint:
    name: str
    weights: Weights
    doubt: Array
    card: Card
    teacher: "TeacherWeights | None"

    @classmethod
    def of(
        cls, weights: Weights, doubt: Array, card: Card, teacher: "TeacherWeights | None"
    ) -> "Checkpoint":
        """Its name follows from its content, so that it never overwrites the one in use."""
        digest = hashlib.sha256(to_json(card).encode())
        for array in (weights.named() | (teacher.named() if teacher else {})).values():
            digest.update(np.ascontiguousarray(array).data)
        return cls(f"{PREFIX}{digest.hexdigest()[:16]}{SUFFIX}", weights, doubt, card, teacher)

    def without_teacher(self) -> "Checkpoint":
        return replace(self, card=self.card.without_teacher(), teacher=None)

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = self.weights.named() | {
            "format_version": np.array(CARD.version),
            "doubt": self.doubt,
            "card": np.frombuffer(to_json(self.card).encode(), np.uint8),
        }
        with path.open("wb") as file:
            np.savez(file, **arrays, **(self.teacher.named() if self.teacher else {}))

    @classmethod
    def load(cls, location: Location) -> "Checkpoint":
        from batchcls.training.teacher.weights import TeacherWeights  # It needs the train extra.

        try:
            arrays = dict(np.load(io.BytesIO(location.read_bytes()), allow_pickle=False))
            CARD.refuse_later(version := int(arrays["format_version"]))
            card = CARD.load(json.loads(arrays["card"].tobytes()), version)
        except LaterVersion as error:
            raise ModelError(f"{location} {error}") from None
        except (OSError, KeyError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise ModelError(
                f"Cannot read {location}: {error}. Restore the model folder, or train again."
            ) from None
        return cls(
            location.name,
            Weights.from_named(arrays),
            arrays["doubt"],
            card,
            TeacherWeights.from_named(arrays, card.rule.is_multi_label),
        )
