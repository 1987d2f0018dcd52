"""All that an export needs: the float weights, the card, and rows to check the export on."""

import hashlib
import io
import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchcls.errors import ModelError
from batchcls.model.card import Card
from batchcls.model.file import FORMAT_VERSION
from batchcls.model.tokens import Tokens, with_slack
from batchcls.storage.location import Location
from batchcls.training.weights import Array, Weights

PREFIX, SUFFIX = "weights-", ".npz"


@dataclass(frozen=True)
class Checkpoint:
    weights: Weights
    doubt: Array
    card: Card
    sample: Tokens
    sample_truth: NDArray[np.bool_]

    @cached_property
    def name(self) -> str:
        """It follows from the content, so a new checkpoint never overwrites the one in use."""
        digest = hashlib.sha256(self.card.to_json().encode())
        for array in self.weights.named().values():
            digest.update(np.ascontiguousarray(array).data)
        return f"{PREFIX}{digest.hexdigest()[:16]}{SUFFIX}"

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = self.weights.named() | {
            "format_version": np.array(FORMAT_VERSION),
            "doubt": self.doubt,
            "card": np.frombuffer(self.card.to_json().encode(), np.uint8),
            "sample_ids": self.sample.flat(),
            "sample_lengths": self.sample.lengths,
            "sample_truth": self.sample_truth,
        }
        with path.open("wb") as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, location: Location) -> "Checkpoint":
        try:
            arrays = dict(np.load(io.BytesIO(location.read_bytes()), allow_pickle=False))
        except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise ModelError(
                f"Cannot read {location}: {error}. Restore the model folder, or train again."
            ) from None
        if arrays["format_version"] != FORMAT_VERSION:
            raise ModelError(f"{location} is from a newer release. Upgrade batchcls.")
        lengths = arrays["sample_lengths"]
        ids = with_slack([arrays["sample_ids"]], lengths.max())
        return cls(
            Weights.from_named(arrays),
            arrays["doubt"],
            Card.from_json(arrays["card"].tobytes().decode()),
            Tokens(ids, np.cumsum(lengths) - lengths, lengths),
            arrays["sample_truth"],
        )
