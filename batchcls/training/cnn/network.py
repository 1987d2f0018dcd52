"""The TextCNN and its linear branch, in Keras."""

from typing import Any

import numpy as np

from batchcls.model.file.graph import INPUT
from batchcls.model.text.tokens import PAD, Tokens
from batchcls.training.backend import keras, tf
from batchcls.training.weights import BIGRAM_FACTOR, Array, Weights

Tensor = Any
IDS = tf.TensorSpec([None, None], tf.int32, name=INPUT)
TOKENS_PER_CALL = 16_000


class TextCNN(keras.Model):  # type: ignore[misc]
    """Takes `[rows, length]` ids, padded on the right, and gives `[rows, labels]` logits.

    Padding cannot win the pool: its vector is zero, the filters have no bias, and ReLU comes after
    the pool, so a window of padding gives the zero that every row starts from.
    """

    def __init__(self, weights: Weights, dropout: float = 0.0, seed: int = 0) -> None:
        super().__init__()
        self.reach = max(len(kernel) for kernel in weights.kernels) - 1
        self.embedding = self._variable(weights.embedding, trainable=False)  # Updated row by row.
        self.kernels = [self._variable(kernel) for kernel in weights.kernels]
        self.matrices = [self._variable(matrix) for matrix in weights.matrices]
        self.biases = [self._variable(bias) for bias in weights.biases]
        self.tables = [self._variable(table, trainable=False) for table in weights.tables]
        self.gate = weights.gate and [
            self._variable(part, trainable=False) for part in weights.gate
        ]
        self.dropout = keras.layers.Dropout(dropout, seed=seed)
        self.built = True

    def call(self, ids: Tensor) -> Tensor:
        logits = self.convolve(tf.gather(self.embedding, self.framed(ids)))
        if self.gate is None:
            return logits + self._linear(ids) if self.tables else logits
        bias, shut_at, slope, when_shut, when_open = self.gate
        linear = self._linear(ids) + bias
        certainty = tf.reduce_max(tf.nn.softmax(linear), 1, keepdims=True)
        openness = tf.clip_by_value((shut_at - certainty) * slope, 0.0, 1.0)
        return linear * (when_shut + openness * when_open) + openness * logits

    def framed(self, ids: Tensor) -> Tensor:
        """Pads both ends, so that each token is seen at every tap, however short its text."""
        return tf.pad(ids, [[0, 0], [self.reach, self.reach]])

    def convolve(self, vectors: Tensor, training: bool = False) -> Tensor:
        """The convolution's logits, from the `[rows, length, size]` vectors of framed ids."""
        pooled = [
            tf.reduce_max(tf.nn.conv1d(vectors, kernel, 1, "VALID"), 1) for kernel in self.kernels
        ]
        values = tf.concat(pooled, 1)
        for matrix, bias in zip(self.matrices, self.biases, strict=True):
            values = self.dropout(tf.nn.relu(values), training=training) @ matrix + bias
        return values

    def snapshot(self) -> Weights:
        """The convolution's weights."""
        kernels, matrices, biases = (
            [variable.numpy() for variable in group]
            for group in (self.kernels, self.matrices, self.biases)
        )
        return Weights(self.embedding.numpy(), kernels, matrices, biases, tables=[])

    def restore(self, weights: Weights) -> None:
        variables = [self.embedding, *self.kernels, *self.matrices, *self.biases]
        values = [weights.embedding, *weights.kernels, *weights.matrices, *weights.biases]
        for variable, value in zip(variables, values, strict=True):
            variable.assign(value)

    def _linear(self, ids: Tensor) -> Tensor:
        unigrams, bigrams = self.tables
        wide = tf.cast(ids, tf.int64)
        pairs = tf.pad(wide, [[0, 0], [1, 0]]) * BIGRAM_FACTOR + tf.pad(wide, [[0, 0], [0, 1]])
        total = tf.reduce_sum(tf.gather(unigrams, ids), 1)
        total += tf.reduce_sum(tf.gather(bigrams, pairs % bigrams.shape[0]), 1)
        length = tf.reduce_sum(tf.cast(ids > PAD, tf.float32), 1, keepdims=True)
        return total / tf.sqrt(tf.maximum(length, 1.0))

    def _variable(self, value: Array, trainable: bool = True) -> Any:
        variable = self.add_weight(value.shape, "zeros", trainable=trainable)
        variable.assign(value)
        return variable


class Runner:
    """Runs a network on rows of any lengths."""

    def __init__(self, network: TextCNN) -> None:
        self._labels = network.biases[-1].shape[0]
        self._call = tf.function(network.call, input_signature=[IDS], autograph=False)

    def logits(self, tokens: Tokens) -> Array:
        logits = np.zeros((len(tokens), self._labels), np.float32)
        for rows in tokens.groups(TOKENS_PER_CALL):
            logits[rows] = self._call(tokens.padded(rows))
        return logits
