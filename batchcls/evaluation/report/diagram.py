"""The network as boxes, from the shapes of its weights."""

import math
from dataclasses import dataclass

from batchcls.model.card import Card

Shape = list[int]


@dataclass(frozen=True)
class Layer:
    name: str
    output: str
    """The shape for one text of n tokens."""

    weights: Shape | None = None


Stage = list[Layer]  # Layers that work side by side.


@dataclass(frozen=True)
class Network:
    """Each branch leads from `first` to `last`."""

    first: Layer
    branches: list[list[Stage]]
    last: Layer
    parameters: int


def draw_network(card: Card) -> Network:
    shapes: dict[str, Shape] = card.training["shapes"]
    kernels, matrices, tables = (
        [shape for name, shape in shapes.items() if name.startswith(f"{group}.")]
        for group in ("kernels", "matrices", "tables")
    )
    labels = f"{len(card.labels):,}"
    branches = [_convolution(shapes["embedding"], kernels, matrices)]
    squash = "sigmoid" if card.rule.is_multi_label else "softmax"
    if tables:
        tokens, pairs = tables
        lookups = [
            Layer("Linear branch: tokens", f"n × {labels}", tokens),
            Layer("Linear branch: hashed pairs", f"n × {labels}", pairs),
        ]
        branches.append([lookups, [Layer("Sum, divided by √n", labels)]])
    last = Layer(f"Mix, then {squash}" if tables else squash.capitalize(), labels)
    return Network(Layer("Token ids", "n"), branches, last, sum(map(math.prod, shapes.values())))


def _convolution(embedding: Shape, kernels: list[Shape], matrices: list[Shape]) -> list[Stage]:
    *hidden, output = matrices
    return [
        [Layer("Embedding", f"n × {embedding[1]}", embedding)],
        [Layer(f"Convolution, width {shape[0]}", f"n × {shape[2]}", shape) for shape in kernels],
        [Layer("Max pool, ReLU", f"{matrices[0][0]:,}")],
        *([Layer("Hidden, ReLU", f"{shape[1]:,}", shape)] for shape in hidden),
        [Layer("Dense", f"{output[1]:,}", output)],
    ]
