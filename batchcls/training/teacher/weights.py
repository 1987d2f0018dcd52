"""A fitted teacher as plain arrays, as a checkpoint keeps it."""

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from batchcls.model.file.teacher import Reading
from batchcls.training.blend.calibration import Link
from batchcls.training.blend.mix import Mix
from batchcls.training.teacher.head import Head
from batchcls.training.teacher.transformer import Layer, Transformer

PREFIX = "teacher."
EMBEDDING = ("tokens", "positions", "scale", "shift")


@dataclass(frozen=True)
class TeacherWeights:
    transformer: Transformer
    is_int8: bool
    head: Head
    mix: Mix

    def named(self) -> dict[str, Any]:
        transformer, mix = self.transformer, self.mix
        facts = {
            name: getattr(transformer, name) for name in ("name", "revision", "heads", "epsilon")
        }
        facts |= {"reading": asdict(transformer.reading), "layers": len(transformer.layers)}
        arrays = {
            "facts": np.frombuffer(
                json.dumps(facts | {"is_int8": self.is_int8}).encode(), np.uint8
            ),
            **{name: getattr(transformer, name) for name in EMBEDDING},
            **{f"head.{name}": array for name, array in self.head._asdict().items()},
            "mix.weights": mix.weights,
            "mix.bias": mix.bias,
            "mix.doubt": mix.link.doubt,
        }
        for number, layer in enumerate(transformer.layers):
            arrays |= {f"{number}.{name}": array for name, array in layer._asdict().items()}
        return {PREFIX + name: array for name, array in arrays.items()}

    @classmethod
    def from_named(cls, stored: dict[str, Any], is_multi_label: bool) -> "TeacherWeights | None":
        arrays = {n.removeprefix(PREFIX): a for n, a in stored.items() if n.startswith(PREFIX)}
        if not arrays:
            return None
        facts = json.loads(arrays["facts"].tobytes())
        transformer = Transformer(
            name=facts["name"],
            revision=facts["revision"],
            reading=Reading(**facts["reading"]),
            layers=[
                Layer(*(arrays[f"{n}.{f}"] for f in Layer._fields)) for n in range(facts["layers"])
            ],
            heads=facts["heads"],
            epsilon=facts["epsilon"],
            **{name: arrays[name] for name in EMBEDDING},
        )
        head = Head(*(arrays[f"head.{name}"] for name in Head._fields))
        mix = Mix(
            arrays["mix.weights"], arrays["mix.bias"], Link(is_multi_label, arrays["mix.doubt"])
        )
        return cls(transformer, facts["is_int8"], head, mix)
