"""A BERT or XLM-R encoder as plain arrays."""

import json
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from batchcls.model.file.teacher import Reader, Reading
from batchcls.options import spelt
from batchcls.training.hub import HubModel, loading
from batchcls.training.weights import Array

ENGLISH = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH_WORDS = {
    "the",
    "and",
    "to",
    "my",
    "you",
    "it",
    "with",
    "what",
    "how",
    "not",
    "this",
    "that",
}
FAMILIES = ("bert", "xlm-roberta")
MOST_TOKENS = 256  # Of a text: half from its start and half from its end.
_LATER = (
    "attention.output.dense",
    "attention.output.LayerNorm",
    "intermediate.dense",
    "output.dense",
    "output.LayerNorm",
)
_PART = re.compile(r"(?:^|\.)((?:embeddings|encoder\.layer)\..*)")


class Layer(NamedTuple):
    """Matrices are `[inputs, outputs]`."""

    attend: Array
    """Queries, keys and values side by side."""

    attend_bias: Array
    merge: Array
    merge_bias: Array
    first_scale: Array
    first_shift: Array
    widen: Array
    widen_bias: Array
    narrow: Array
    narrow_bias: Array
    second_scale: Array
    second_shift: Array


@dataclass(frozen=True)
class Transformer:
    name: str
    revision: str | None
    reading: Reading
    tokens: Array
    positions: Array
    """With the vector of the first segment added."""

    scale: Array
    shift: Array
    layers: list[Layer]
    heads: int
    epsilon: float

    @property
    def width(self) -> int:
        return int(self.tokens.shape[1])

    @property
    def bytes(self) -> int:
        return self.tokens.nbytes + sum(array.nbytes for layer in self.layers for array in layer)

    @property
    def depths(self) -> list[int]:
        """The layers whose means make a text's vector. The last alone tells less."""
        return sorted({round(share * len(self.layers)) for share in (2 / 3, 5 / 6, 1)})


def suitable_teacher(texts: pa.ChunkedArray) -> str:
    sample = " ".join(
        texts[row].as_py()[:2_000] for row in range(0, len(texts), len(texts) // 500 + 1)
    )
    words = re.findall(r"[^\W\d_]+", sample.lower())
    foreign, english = sum(not w.isascii() for w in words), sum(w in ENGLISH_WORDS for w in words)
    return (
        ENGLISH if foreign <= 0.02 * len(words) and english >= 0.05 * len(words) else MULTILINGUAL
    )


def load_teacher(given: str, texts: pa.ChunkedArray) -> Transformer:
    return load_transformer(suitable_teacher(texts) if given == "auto" else given)


def load_transformer(given: str) -> Transformer:
    advice = (
        f"{spelt('teacher')} takes auto, or the name or folder of a BERT or XLM-R model with "
        "config.json, tokenizer.json and model.safetensors"
    )
    with loading(given, advice) as model:
        config = json.loads(model.text("config.json"))
        _refuse_other_architecture(config)
        try:
            return _transformer(model, config)
        except KeyError as error:
            raise ValueError(f"it lacks {error}") from None


def _refuse_other_architecture(config: dict[str, Any]) -> None:
    if config.get("model_type") not in FAMILIES:
        raise ValueError(f"its architecture is {config.get('model_type')}")
    usual = {"hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}
    for name, value in usual.items():
        if config.get(name, value) != value:
            raise ValueError(f"its {name} is {config[name]}")


def _transformer(model: HubModel, config: dict[str, Any]) -> Transformer:
    # Checkpoints differ in what stands before each name, and old ones say gamma and beta.
    found = {
        part[1].replace(".gamma", ".weight").replace(".beta", ".bias"): array
        for name, array in model.tensors(lambda name: bool(_PART.search(name))).items()
        if (part := _PART.search(name))
    }

    def pair(name: str) -> tuple[Array, Array]:
        return np.ascontiguousarray(found[f"{name}.weight"].T), found[f"{name}.bias"]

    def layer(at: str) -> Layer:
        views = [pair(f"{at}.attention.self.{view}") for view in ("query", "key", "value")]
        attend = [np.concatenate(parts, -1) for parts in zip(*views, strict=True)]
        return Layer._make([*attend, *(array for name in _LATER for array in pair(f"{at}.{name}"))])

    first = 0 if config["model_type"] == "bert" else config.get("pad_token_id", 1) + 1
    positions = found["embeddings.position_embeddings.weight"][first : first + MOST_TOKENS]
    prefix = "query: " if re.search(r"(?<![a-z0-9])e5(?![a-z0-9])", model.name.lower()) else ""
    reading = Reading(model.text("tokenizer.json"), prefix, len(positions))
    tokens = found["embeddings.word_embeddings.weight"]
    if len(Reader(reading).tokenizer.tokens()) > len(tokens):
        raise ValueError("its tokenizer has more tokens than it has vectors")
    return Transformer(
        model.name,
        model.revision,
        reading,
        tokens,
        positions + found["embeddings.token_type_embeddings.weight"][0],
        *pair("embeddings.LayerNorm"),
        [layer(f"encoder.layer.{number}") for number in range(config["num_hidden_layers"])],
        config["num_attention_heads"],
        config.get("layer_norm_eps", 1e-12),
    )
