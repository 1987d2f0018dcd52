"""A trained network as plain arrays, which load without running any code."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

BIGRAM_FACTOR = 40_503  # A pair's bucket is (first * BIGRAM_FACTOR + second) mod the bucket count.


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

    def named(self) -> dict[str, Array]:
        lists = {name: arrays for name, arrays in vars(self).items() if name != "embedding"}
        numbered = {
            f"{name}.{i}": a for name, arrays in lists.items() for i, a in enumerate(arrays)
        }
        return {"embedding": self.embedding, **numbered}

    @classmethod
    def from_named(cls, arrays: dict[str, Array]) -> "Weights":
        lists = (
            [array for name, array in arrays.items() if name.startswith(f"{group}.")]
            for group in ("kernels", "matrices", "biases", "tables")
        )
        return cls(arrays["embedding"], *lists)
