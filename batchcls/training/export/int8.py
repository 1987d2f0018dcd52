"""The 8-bit graph: embedding and convolution folded into tables of bytes.

Both are linear, so a window's value is the sum, over its taps, of one precomputed row for each
token. Scales are fixed here and sums are of whole numbers, so no row depends on its batch.
"""

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto

from batchcls.model.file.graph import INPUT, OUTPUT
from batchcls.model.text.tokens import PAD
from batchcls.training.blend.calibration import Link
from batchcls.training.graphs import IDS, Graph
from batchcls.training.weights import BIGRAM_FACTOR, Array, Gate, Weights

POOL = 16
FEW_LABELS = 4  # For so many, a look-up of each value is quicker than one of their row.


def folded_graph(weights: Weights, link: Link) -> onnx.ModelProto:
    add = Graph()
    if weights.gate:
        logits = _gated(add, weights, weights.gate)
    else:
        logits = _convolution(add, weights, INPUT)
        if weights.tables:
            logits = add("Add", logits, _linear(add, weights, is_softmax=False))
    add_link(add, logits, link)
    return add.model({INPUT: IDS}, {OUTPUT: (TensorProto.FLOAT, ["rows", len(link.doubt)])})


def add_link(add: Graph, logits: str, link: Link) -> None:
    plain = add("Sigmoid" if link.is_multi_label else "Softmax", logits)
    labels = slice(None if link.is_multi_label else 1)  # One number for all is quicker.
    add("Add", add("Mul", plain, 1 - link.doubt[labels]), link.floor[labels])


def _gated(add: Graph, weights: Weights, gate: Gate) -> str:
    """Only the rows for which the gate is open go through the convolution."""
    linear = add("Add", _linear(add, weights, is_softmax=True), gate.bias)
    certainty = add("ReduceMax", add("Softmax", linear), [1])
    opening = add("Mul", add("Sub", gate.shut_at, certainty), gate.slope)
    openness = add("Clip", opening, np.float32(0), np.float32(1))
    logits = add("Mul", linear, add("Add", add("Mul", openness, gate.when_open), gate.when_shut))
    rows = add("Gather", add("NonZero", openness), np.int64(0))
    convolution = _convolution(add, weights, add("Gather", INPUT, rows))
    heard = add("Mul", convolution, add("Gather", openness, rows))
    return add("ScatterND", logits, add("Unsqueeze", rows, [1]), heard, reduction="add")


def _convolution(add: Graph, weights: Weights, ids: str) -> str:
    features = []
    for kernel in weights.kernels:
        tables, scale = _byte_tables(weights.embedding, kernel)
        windows, *others = (
            add("Gather", table, _shifted(add, ids, len(tables) - 1 - tap, tap))
            for tap, table in enumerate(tables)
        )
        for other in others:
            windows = add("Add", windows, other)
        peaks = add("Cast", _peaks(add, windows), to=TensorProto.FLOAT)
        zero = tables[:, PAD].sum(0, dtype=np.float32)
        features.append(add("Mul", add("Sub", peaks, zero), scale))
    values = features[0] if len(features) == 1 else add("Concat", *features, axis=1)
    for matrix, bias in zip(weights.matrices, weights.biases, strict=True):
        values = add("Gemm", add("Relu", values), matrix, bias)
    return values


def _byte_tables(embedding: Array, kernel: Array) -> tuple[NDArray[np.uint8], Array]:
    """`[taps, tokens, filters]` bytes whose sum over taps fits a byte, and each filter's unit."""
    exact = embedding @ kernel
    highest = exact.max(1, keepdims=True)
    # Below this, a value sinks its window under ReLU's zero whatever the other taps hold.
    exact = np.maximum(exact, highest - highest.sum(0))
    spread = np.ptp(exact, axis=1).sum(0)
    scale = np.maximum(spread, 1e-12) / (255 - len(kernel))  # Rounding can add one for each tap.
    steps = np.rint(exact / scale)
    return (steps - steps.min(1, keepdims=True)).astype(np.uint8), scale


def _peaks(add: Graph, windows: str) -> str:
    """onnxruntime turns this into a vectorised pool; ReduceMax alone is far slower on bytes."""
    image = add("Transpose", add("Unsqueeze", windows, [1]), perm=[0, 3, 1, 2])
    pooled = add("MaxPool", image, kernel_shape=[1, POOL], strides=[1, POOL], ceil_mode=1)
    return add("ReduceMax", add("Transpose", pooled, perm=[0, 2, 3, 1]), [1, 2], keepdims=0)


def _linear(add: Graph, weights: Weights, is_softmax: bool) -> str:
    unigrams, bigrams = weights.tables
    # A softmax sees only differences, so the first label needs no weights.
    is_difference = is_softmax and unigrams.shape[1] <= FEW_LABELS + 1
    if is_difference:
        unigrams, bigrams = (table[:, 1:] - table[:, :1] for table in weights.tables)
    by_place = add("Transpose", INPUT)
    firsts, seconds = add("Pad", by_place, [1, 0, 0, 0]), add("Pad", by_place, [0, 0, 1, 0])
    # The product may wrap round, which leaves its low bits as they are.
    pairs = add("Add", add("Mul", firsts, np.int32(BIGRAM_FACTOR)), seconds)
    buckets = add("BitwiseAnd", pairs, np.int32(len(bigrams) - 1))
    # Tokens weigh more than pairs, and thresholds feel small errors more than a softmax does.
    of_tokens = _sums(add, unigrams, by_place, np.int16)
    of_pairs = _sums(add, bigrams, buckets, np.int8 if is_softmax else np.int16)
    count = add("ReduceSum", add("Cast", add("Min", INPUT, np.int32(1)), to=TensorProto.FLOAT), [1])
    damping = add("Reciprocal", add("Sqrt", add("Max", count, np.float32(1))))
    logits = add("Mul", add("Add", of_tokens, of_pairs), damping)
    return add("Pad", logits, [0, 1, 0, 0]) if is_difference else logits


def _sums(add: Graph, table: Array, ids: str, steps: type[np.signedinteger]) -> str:
    """`[rows, labels]`: the sum of the table's rows for each column of `[length, rows]` ids.

    With the length outermost, that is one product with a vector of ones. ReduceSum is far slower.
    """
    labels = table.shape[1]
    unit = (np.abs(table).max(0) / np.iinfo(steps).max).clip(1e-12)
    rounded = np.rint(table / unit).astype(steps)
    if is_narrow := labels <= FEW_LABELS:
        places = add("Mul", add("Reshape", ids, [0, 1, -1]), np.int32(labels))
        places = add("Add", places, np.arange(labels, dtype=np.int32)[:, None])
        values = add("GatherElements", rounded.ravel(), add("Reshape", places, [-1]))
    else:
        values = add("Gather", rounded, ids)
    length = add("Shape", ids, end=1)
    values = add("Reshape", values, add("Concat", length, [-1], axis=0))
    if steps is np.int8:
        sums = add("MatMulInteger", add("Expand", np.ones((1, 1), np.uint8), length), values)
        sums = add("Cast", sums, to=TensorProto.FLOAT)
    else:
        ones = add("Expand", np.ones((1, 1), np.float32), length)
        sums = add("MatMul", ones, add("Cast", values, to=TensorProto.FLOAT))
    if is_narrow:
        return add("Transpose", add("Mul", add("Reshape", sums, [labels, -1]), unit[:, None]))
    return add("Mul", add("Reshape", sums, [-1, labels]), unit)


def _shifted(add: Graph, ids: str, before: int, after: int) -> str:
    return add("Pad", ids, [0, before, 0, after])
