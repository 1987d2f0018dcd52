"""The transformer in ONNX. All rows of a call have one length, so there is no padding to mask."""

import math
from collections.abc import Sequence

import numpy as np
from onnx import TensorProto

from batchcls.model.file.graph import INPUT
from batchcls.training.graphs import Graph
from batchcls.training.teacher.transformer import Layer, Transformer
from batchcls.training.weights import Array

WEIGHT_STEPS = 63  # Seven bits: without VNNI, a sum of two products of eight would overflow.


class EncoderGraph:
    """Adds the layers to a graph whose input is `[rows, length]` ids."""

    def __init__(self, add: Graph, transformer: Transformer, is_int8: bool) -> None:
        self._add, self._transformer, self._is_int8 = add, transformer, is_int8

    def states(self, depth: int) -> list[str]:
        """`[rows, length, width]` after the embedding, and after each of so many layers."""
        states = [self._embedded()]
        for layer in self._transformer.layers[:depth]:
            states.append(self._layer(states[-1], layer))
        return states

    def vectors(self, depths: Sequence[int]) -> str:
        """The mean over the tokens at each of these depths, side by side."""
        states = self.states(max(depths))
        means = [self._add("ReduceMean", states[depth], [1], keepdims=0) for depth in depths]
        return self._add("Concat", *means, axis=1)

    def _embedded(self) -> str:
        add, transformer = self._add, self._transformer
        if self._is_int8:
            unit = np.abs(transformer.tokens).max(1, keepdims=True).clip(1e-12) / 127
            steps = add("Gather", np.rint(transformer.tokens / unit).astype(np.int8), INPUT)
            tokens = add(
                "Mul", add("Cast", steps, to=TensorProto.FLOAT), add("Gather", unit, INPUT)
            )
        else:
            tokens = add("Gather", transformer.tokens, INPUT)
        positions = add("Slice", transformer.positions, [0], add("Shape", INPUT, start=1))
        return self._normalized(add("Add", tokens, positions), transformer.scale, transformer.shift)

    def _layer(self, state: str, layer: Layer) -> str:
        add, heads, width = self._add, self._transformer.heads, self._transformer.width
        damping = np.repeat(np.array([(width / heads) ** -0.5, 1, 1], np.float32), width)
        views = self._dense(state, layer.attend * damping, layer.attend_bias * damping)
        views = add("Transpose", add("Reshape", views, [0, 0, 3, heads, -1]), perm=[2, 0, 3, 1, 4])
        queries, keys, values = (add("Gather", views, np.int64(view)) for view in range(3))
        scores = add("MatMul", queries, add("Transpose", keys, perm=[0, 1, 3, 2]))
        heard = add("Transpose", add("MatMul", add("Softmax", scores), values), perm=[0, 2, 1, 3])
        merged = self._dense(add("Reshape", heard, [0, 0, -1]), layer.merge, layer.merge_bias)
        state = self._normalized(add("Add", state, merged), layer.first_scale, layer.first_shift)
        wide = self._dense(state, layer.widen, layer.widen_bias)
        gate = add("Add", add("Erf", add("Div", wide, np.float32(math.sqrt(2)))), np.float32(1))
        gelu = add("Mul", add("Mul", wide, gate), np.float32(0.5))
        narrow = self._dense(gelu, layer.narrow, layer.narrow_bias)
        return self._normalized(add("Add", state, narrow), layer.second_scale, layer.second_shift)

    def _dense(self, values: str, matrix: Array, bias: Array) -> str:
        add = self._add
        if not self._is_int8:
            return add("Add", add("MatMul", values, matrix), bias)
        # Each token has a scale of its own, so no row depends on the others in its call.
        peak = add("Max", add("ReduceMax", add("Abs", values), [-1]), np.float32(1e-12))
        scaled = add("Mul", values, add("Reciprocal", peak))
        steps = add("QuantizeLinear", scaled, np.float32(1 / 127), np.uint8(128))
        unit = np.abs(matrix).max(0).clip(1e-12) / WEIGHT_STEPS
        sums = add("MatMulInteger", steps, np.rint(matrix / unit).astype(np.int8), np.uint8(128))
        product = add("Mul", add("Cast", sums, to=TensorProto.FLOAT), unit / 127)
        return add("Add", add("Mul", product, peak), bias)

    def _normalized(self, values: str, scale: Array, shift: Array) -> str:
        return self._add(
            "LayerNormalization", values, scale, shift, epsilon=self._transformer.epsilon
        )
