"""Opening a model file, and running its graph."""

import json
import os
from dataclasses import dataclass, fields

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

from batchcls.errors import ModelError
from batchcls.model.file.card import CARD, Card
from batchcls.model.file.graph import INPUT, OUTPUT, open_graph
from batchcls.model.file.seal import CHECKSUM_KEY, UNSEALED, is_intact, stated_version
from batchcls.model.file.teacher import Teacher, split_at_teacher
from batchcls.model.options import model_path
from batchcls.model.text.tokens import Tokens
from batchcls.options import spelt
from batchcls.storage.location import Location
from batchcls.stored import LaterVersion, to_json
from batchcls.tables.arrays import scratch

MODEL_FILE = "model.onnx"
KEY_PREFIX = "batchcls."
# Tokens in a call, times labels plus some: the graph's values then stay in a core's own cache.
CELLS_PER_CALL, FEWEST_TOKENS = 800_000, 1_000


@dataclass(frozen=True)
class Stamp:
    """The file's short metadata, each under `KEY_PREFIX` and its name."""

    model_id: str
    precision: str
    checkpoint: str


def metadata(stamp: Stamp, card: Card) -> dict[str, str]:
    entries = {"format_version": str(CARD.version), **vars(stamp), "card": to_json(card)}
    return {KEY_PREFIX + name: value for name, value in entries.items()} | {CHECKSUM_KEY: UNSEALED}


def read_model(model: str | os.PathLike[str] | None) -> "ModelFile":
    """Open a model folder or a lone .onnx file, by path or URI."""
    location = Location.of(model_path(model))
    try:
        if location.kind() == "folder":
            location /= MODEL_FILE
        content = location.read_bytes()
    except FileNotFoundError:
        raise ModelError(
            f"There is no model at {location}. Run `batchcls train` first, or pass "
            f"{spelt('model')}."
        ) from None
    except OSError as error:
        raise ModelError(
            f"Cannot read the model at {location}: {error}. Check {spelt('model')}."
        ) from error
    return ModelFile(content, str(location))


class ModelFile:
    """Thread-safe. Each call runs on its caller's thread alone."""

    def __init__(self, content: bytes, name: str) -> None:
        self.name = name
        self.format_version = _checked_version(content, name)
        # onnxruntime holds on to the bytes of each graph, so only those are kept, not the whole.
        self._parts = _, teacher, student = split_at_teacher(content)
        self.teacher = Teacher(teacher) if teacher else None
        self._session = _session(student, name)
        entries = self._session.get_modelmeta().custom_metadata_map
        if not self.format_version:
            raise ModelError(f"{name} is not a batchcls model. Pass one from `batchcls train`.")
        try:
            self.stamp = Stamp(*(entries[KEY_PREFIX + each.name] for each in fields(Stamp)))
            self.card = CARD.load(json.loads(entries[f"{KEY_PREFIX}card"]), self.format_version)
        except (KeyError, ValueError) as error:
            raise _damaged(name) from error
        self._tokens_per_call = max(FEWEST_TOKENS, CELLS_PER_CALL // (len(self.card.labels) + 24))

    @property
    def content(self) -> bytes:
        return b"".join(self._parts)

    def __reduce__(self) -> tuple[type["ModelFile"], tuple[bytes, str]]:
        return ModelFile, (self.content, self.name)

    def probabilities(self, tokens: Tokens) -> NDArray[np.float32]:
        """`[rows, labels]`; zeros for a row without tokens."""
        labels = len(self.card.labels)
        result = scratch(len(tokens) * labels, np.float32).reshape(-1, labels)
        result[tokens.lengths == 0] = 0
        for rows in tokens.groups(self._tokens_per_call):
            (result[rows],) = self._session.run([OUTPUT], {INPUT: tokens.padded(rows)})
        return result


def _checked_version(content: bytes, name: str) -> int:
    """0 if the file states none."""
    version = stated_version(content) or 0
    try:
        CARD.refuse_later(version)
    except LaterVersion as error:
        doubt = "" if is_intact(content) else " Or it is damaged: copy it again."
        raise ModelError(f"{name} {error}{doubt}") from None
    if not is_intact(content):
        raise _damaged(name)
    return version


def _session(content: bytes, name: str) -> ort.InferenceSession:
    try:
        return open_graph(content)
    except Exception as error:  # onnxruntime's errors have no base class of their own.
        raise _damaged(name) from error


def _damaged(name: str) -> ModelError:
    return ModelError(
        f"{name} is damaged or is not an ONNX file. Copy it again, or pass another "
        f"{spelt('model')}."
    )
