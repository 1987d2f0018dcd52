"""What a model file says about itself, beside its graph."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from batchcls.model.decisions import Rule
from batchcls.model.drift import Baseline
from batchcls.model.lexicon import Lexicon
from batchcls.model.precision import PrecisionCurve


@dataclass(frozen=True)
class Card:
    """A stored format: `docs/model-file.md` describes every field."""

    labels: list[str]
    label_type: str
    text_columns: list[str]
    label_column: str
    lexicon: Lexicon
    rule: Rule
    precision_curve: PrecisionCurve
    baseline: Baseline
    settings: dict[str, Any]
    validation: dict[str, float]
    training: dict[str, Any]

    def to_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> "Card":
        fields = json.loads(text)
        parts = {
            "lexicon": Lexicon(**fields["lexicon"]),
            "rule": Rule(**fields["rule"]),
            "precision_curve": PrecisionCurve(**fields["precision_curve"]),
            "baseline": Baseline(**fields["baseline"]),
        }
        return cls(**fields | parts)
