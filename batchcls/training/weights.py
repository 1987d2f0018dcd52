"""A trained network as plain arrays, which load without running any code."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

BIGRAM_FACTOR = 40_503  # A pair's bucket is (first * BIGRAM_FACTOR + second) mod the bucket count.
LISTS = ("kernels", "matrices", "biases", "tables")


class Gate(NamedTuple):
    """The convolution, which takes most of the time, speaks only where the linear branch doubts.

    With `linear` the tables' sum plus `bias`, and `p` the highest value of its softmax:

        openness = clip((shut_at - p) * slope, 0, 1)
        logits = linear * (when_shut + openness * when_open) + openness * convolution

    It fades rather than switches, so that no rounding error can make a confidence jump.
    """

    bias: Array
    shut_at: Array
    slope: Array
    when_shut: Array
    when_open: Array


@dataclass(frozen=True)
class Weights:
    embedding: Array
    """`[tokens, size]`. The padding's vector is zero."""

    kernels: list[Array]
    """`[width, size, filters]` for each width."""

    matrices: list[Array]
    biases: list[Array]
    """Those of the hidden layer, if there is one, then those of the output."""

    tables: list[Array]
    """The linear branch's `[tokens, labels]` and `[buckets, labels]`, or nothing. Row 0 is zero."""

    gate: Gate | None = None

    def rescaled(self, scale: Array | float, shift: Array | float) -> "Weights":
        """The same network, but with the convolution's logits times `scale`, plus `shift`."""
        return replace(
            self,
            matrices=[*self.matrices[:-1], self.matrices[-1] * scale],
            biases=[*self.biases[:-1], self.biases[-1] * scale + shift],
        )

    def named(self) -> dict[str, Array]:
        lists = {name: getattr(self, name) for name in LISTS} | {"gate": self.gate or ()}
        numbered = {
            f"{name}.{i}": a for name, arrays in lists.items() for i, a in enumerate(arrays)
        }
        return {"embedding": self.embedding, **numbered}

    @classmethod
    def from_named(cls, arrays: dict[str, Array]) -> "Weights":
        kernels, matrices, biases, tables, gate = (
            [array for name, array in arrays.items() if name.startswith(f"{group}.")]
            for group in (*LISTS, "gate")
        )
        return cls(
            arrays["embedding"], kernels, matrices, biases, tables, Gate(*gate) if gate else None
        )
