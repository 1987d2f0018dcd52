"""Opening a model file, and running its graph."""

import os
from dataclasses import dataclass

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

from batchcls.errors import ModelError
from batchcls.model.card import Card
from batchcls.model.options import model_path
from batchcls.model.tokens import Tokens
from batchcls.storage.location import Location

FORMAT_VERSION = 1
MODEL_FILE = "model.onnx"
INPUT, OUTPUT = "ids", "probabilities"
KEY_PREFIX = "batchcls."
# Tokens in a call, times labels plus a few: the graph's values then stay in a core's own cache.
CELLS_PER_CALL, FEWEST_TOKENS = 300_000, 2_000

ort.disable_telemetry_events()  # In case the host program imported onnxruntime before us.


@dataclass(frozen=True)
class Stamp:
    """The file's short metadata, each under `KEY_PREFIX` and its name."""

    model_id: str
    precision: str
    checkpoint: str


def metadata(stamp: Stamp, card: Card) -> dict[str, str]:
    entries = {"format_version": str(FORMAT_VERSION), **vars(stamp), "card": card.to_json()}
    return {KEY_PREFIX + name: value for name, value in entries.items()}


def read_model(model: str | os.PathLike[str] | None) -> "ModelFile":
    """Open a model folder or a lone .onnx file, by path or URI."""
    location = Location.of(model_path(model))
    try:
        if location.kind() == "folder":
            location /= MODEL_FILE
        content = location.read_bytes()
    except FileNotFoundError:
        raise ModelError(
            f"There is no model at {location}. Run `batchcls train` first, or pass --model."
        ) from None
    except OSError as error:
        raise ModelError(f"Cannot read the model at {location}: {error}. Check --model.") from error
    return ModelFile(content, str(location))


class ModelFile:
    """Thread-safe. Each call runs on its caller's thread alone."""

    def __init__(self, content: bytes, name: str) -> None:
        self.content = content
        self.name = name
        self._session = _session(content, name)
        entries = {
            key.removeprefix(KEY_PREFIX): value
            for key, value in self._session.get_modelmeta().custom_metadata_map.items()
            if key.startswith(KEY_PREFIX)
        }
        if "format_version" not in entries:
            raise ModelError(f"{name} is not a batchcls model. Pass one from `batchcls train`.")
        if (version := entries["format_version"]) != str(FORMAT_VERSION):
            raise ModelError(
                f"{name} has format version {version}, and this release reads {FORMAT_VERSION}. "
                "Upgrade batchcls."
            )
        self.stamp = Stamp(entries["model_id"], entries["precision"], entries["checkpoint"])
        self.card = Card.from_json(entries["card"])
        self._tokens_per_call = max(FEWEST_TOKENS, CELLS_PER_CALL // (len(self.card.labels) + 8))

    def __reduce__(self) -> tuple[type["ModelFile"], tuple[bytes, str]]:
        return ModelFile, (self.content, self.name)

    def probabilities(self, tokens: Tokens) -> NDArray[np.float32]:
        """`[rows, labels]`; zeros for a row without tokens."""
        result = np.zeros((len(tokens), len(self.card.labels)), np.float32)
        for rows in tokens.groups(self._tokens_per_call):
            (result[rows],) = self._session.run([OUTPUT], {INPUT: tokens.padded(rows)})
        return result


def _session(content: bytes, name: str) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # It keeps a plan for every shape, and ours all differ.
    options.log_severity_level = 4
    try:
        return ort.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors have no base class of their own.
        raise ModelError(
            f"{name} is damaged or is not an ONNX file. Copy it again, or pass another --model."
        ) from error
