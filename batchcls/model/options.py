"""What a caller can ask of a prediction. Imports nothing heavy, so that `--help` stays quick."""

import os
from dataclasses import dataclass
from numbers import Integral, Real

from batchcls.errors import UsageError

MODEL_VARIABLE = "BATCHCLS_MODEL"
DEFAULT_MODEL = "./model"


def model_path(given: str | os.PathLike[str] | None) -> str | os.PathLike[str]:
    return (os.environ.get(MODEL_VARIABLE) or DEFAULT_MODEL) if given is None else given


@dataclass(frozen=True)
class LabelOptions:
    """Every option here changes the result, so each belongs in an output's receipt."""

    top_k: int | None = None
    min_confidence: float | None = None
    target_precision: float | None = None
    explain: bool = False
    prefix: str = ""

    def __post_init__(self) -> None:
        if self.top_k is not None and not (isinstance(self.top_k, Integral) and self.top_k >= 1):
            raise UsageError(f"--top-k is {self.top_k!r}. Pass a whole number, 1 or more.")
        if self.min_confidence is not None and not _is_share(self.min_confidence):
            raise UsageError(f"--min-confidence is {self.min_confidence!r}. Pass 0 to 1.")
        if self.target_precision is not None and not (
            _is_share(self.target_precision) and 0 < self.target_precision < 1
        ):
            raise UsageError(
                f"--target-precision is {self.target_precision!r}. Pass a share such as 0.95."
            )
        if self.min_confidence is not None and self.target_precision is not None:
            raise UsageError("--target-precision picks --min-confidence for you. Pass only one.")
        if not isinstance(self.prefix, str):
            raise UsageError(f"--prefix is {self.prefix!r}. Pass a string.")


def _is_share(value: object) -> bool:
    return isinstance(value, Real) and 0 <= float(value) <= 1
