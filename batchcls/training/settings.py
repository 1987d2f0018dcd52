"""Every training setting and its default. Imports nothing heavy, so that `--help` stays quick."""

import difflib
import os
import tomllib
from dataclasses import dataclass, fields
from enum import StrEnum
from pathlib import Path
from typing import Any

from batchcls.errors import UsageError


class Tokenization(StrEnum):
    AUTO = "auto"
    MIXED = "mixed"
    WORDS = "words"
    CHARACTERS = "characters"


class Variant(StrEnum):
    RAND = "rand"
    STATIC = "static"
    NON_STATIC = "non-static"
    MULTICHANNEL = "multichannel"


class ClassWeight(StrEnum):
    NONE = "none"
    BALANCED = "balanced"


class Precision(StrEnum):
    INT8 = "int8"
    FLOAT32 = "float32"


WHOLE_NUMBERS = {
    "embedding_size": (1, 4096),
    "filters": (1, 4096),
    "hidden_size": (0, 8192),
    "max_length": (1, 65_535),  # Scoring keeps lengths and counts of words in 16 bits.
    "vocab_size": (10, 2_000_000),
    "batch_size": (1, 65_536),
    "epochs": (1, 10_000),
    "patience": (1, 10_000),
    "seed": (0, 2**31 - 1),
}
FRACTIONS = {"dropout": (0, 0.95), "word_dropout": (0, 0.95), "learning_rate": (1e-6, 1)}
CHOICES: dict[str, type[StrEnum]] = {
    "tokens": Tokenization,
    "variant": Variant,
    "class_weight": ClassWeight,
}
WIDEST_FILTER = 16


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`docs/training.md` explains each. Where the default is None, the data decides."""

    text_columns: tuple[str, ...] = ("text",)
    label_column: str = "label"
    tokens: Tokenization = Tokenization.AUTO
    subwords: bool = True
    vocab: str | None = None
    vocab_size: int = 30_000
    max_length: int = 50_000
    embeddings: str | None = None
    variant: Variant | None = None
    embedding_size: int = 64
    filter_widths: tuple[int, ...] = (3,)
    filters: int = 64
    hidden_size: int = 0
    linear_branch: bool = True
    dropout: float = 0.5
    word_dropout: float = 0.3
    class_weight: ClassWeight | None = None
    batch_size: int | None = None
    epochs: int | None = None
    patience: int = 2
    learning_rate: float = 0.002
    seed: int = 0

    def __post_init__(self) -> None:
        for field in fields(self):
            if (value := getattr(self, field.name)) is not None:
                object.__setattr__(self, field.name, _checked(field.name, value))
        if self.variant is None:
            variant = Variant.NON_STATIC if self.embeddings else Variant.RAND
            object.__setattr__(self, "variant", variant)
        if self.variant == Variant.RAND and self.embeddings:
            raise UsageError("The rand variant uses no --embeddings. Drop one of the two.")
        if self.variant != Variant.RAND and not self.embeddings:
            raise UsageError(f"The {self.variant} variant needs vectors. Pass --embeddings.")


def load_settings(config: str | os.PathLike[str] | None, given: dict[str, Any]) -> Settings:
    """The defaults, overruled by a TOML file, overruled by whatever is given and not None."""
    chosen = {} if config is None else _read_config(Path(config))
    chosen |= {name: value for name, value in given.items() if value is not None}
    names = [field.name for field in fields(Settings)]
    for name in chosen:
        if name not in names:
            alike = difflib.get_close_matches(name, names) or names
            raise UsageError(f"There is no setting {name!r}. Try: {', '.join(alike)}.")
    return Settings(**chosen)


def _read_config(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {path}: {error}. --config takes UTF-8 TOML.") from None
    return {name.replace("-", "_"): value for name, value in table.items()}


def _checked(name: str, value: Any) -> Any:
    """The value in its one spelling, or a UsageError."""
    if hasattr(value, "tolist"):
        value = value.tolist()  # A search over settings yields NumPy's numbers.
    if name in WHOLE_NUMBERS:
        return _number(name, value, (int,), *WHOLE_NUMBERS[name])
    if name in FRACTIONS:
        return float(_number(name, value, (int, float), *FRACTIONS[name]))
    if name in CHOICES:
        _require(name, value, value in list(CHOICES[name]), f"one of: {', '.join(CHOICES[name])}")
        return CHOICES[name](value)
    if name in ("filter_widths", "text_columns"):
        items = tuple(value) if isinstance(value, list | tuple | range) else (value,)
        _require(name, value, bool(items), "at least one")
        if name == "filter_widths":
            return tuple(_number(name, item, (int,), 1, WIDEST_FILTER) for item in items)
        return tuple(_text(name, item) for item in items)
    if name in ("subwords", "linear_branch"):
        _require(name, value, isinstance(value, bool), "true or false")
        return value
    return _text(name, value)


def _number(name: str, value: Any, types: tuple[type, ...], low: float, high: float) -> Any:
    kind = "a number" if float in types else "a whole number"
    _require(name, value, type(value) in types and low <= value <= high, f"{kind}, {low} to {high}")
    return value


def _text(name: str, value: Any) -> str:
    _require(name, value, isinstance(value, str | os.PathLike), "a string")
    _require(name, value, value != "", "a string that is not empty")
    return str(value)


def _require(name: str, value: Any, holds: bool, wanted: str) -> None:
    if not holds:
        raise UsageError(f"The setting {name} is {value!r}. Pass {wanted}.")
