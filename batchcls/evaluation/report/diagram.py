"""The network as boxes, from the shapes of its weights."""

import math
from dataclasses import dataclass

from batchcls.model.file.card import Card

Dimensions = list[int]


@dataclass(frozen=True)
class Box:
    name: str
    output: str
    """The shape for one text of n tokens."""

    weights: Dimensions | None = None


Stage = list[Box]  # Layers that work side by side.


@dataclass(frozen=True)
class Network:
    """Each branch leads from `first` to `last`."""

    first: Box
    branches: list[list[Stage]]
    last: Box
    parameters: int


def draw_network(card: Card) -> Network:
    shapes = card.training.shapes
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
            Box("Linear branch: tokens", f"n × {labels}", tokens),
            Box("Linear branch: hashed pairs", f"n × {labels}", pairs),
        ]
        branches.append([lookups, [Box("Sum, divided by √n", labels)]])
    last = Box(f"Mix, then {squash}" if tables else squash.capitalize(), labels)
    return Network(Box("Token ids", "n"), branches, last, sum(map(math.prod, shapes.values())))


def _convolution(
    embedding: Dimensions, kernels: list[Dimensions], matrices: list[Dimensions]
) -> list[Stage]:
    *hidden, output = matrices
    return [
        [Box("Embedding", f"n × {embedding[1]}", embedding)],
        [Box(f"Convolution, width {shape[0]}", f"n × {shape[2]}", shape) for shape in kernels],
        [Box("Max pool, ReLU", f"{matrices[0][0]:,}")],
        *([Box("Hidden, ReLU", f"{shape[1]:,}", shape)] for shape in hidden),
        [Box("Dense", f"{output[1]:,}", output)],
    ]
