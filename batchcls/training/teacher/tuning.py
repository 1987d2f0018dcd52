"""The transformer's layers in TensorFlow, and fine-tuning the top ones."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchcls.model.text.tokens import Rows
from batchcls.progress import report_progress
from batchcls.training.backend import keras, tf
from batchcls.training.cnn.network import Tensor
from batchcls.training.cnn.step import shuffled_batches
from batchcls.training.teacher.head import Head
from batchcls.training.teacher.transformer import Layer, Transformer
from batchcls.training.weights import Array

BATCH_ROWS, EPOCHS, LEARNING_RATE, WARM_UP = 32, 3, 1.5e-4, 0.1
DROPOUT, LABEL_SMOOTHING = 0.1, 0.1


def vectors(transformer: Transformer, ids: NDArray[np.int32]) -> Array:
    """What the exported encoder should give for rows of one length."""
    embedded = transformer.tokens[ids] + transformer.positions[: ids.shape[1]]
    state = _normalized(embedded, transformer.scale, transformer.shift, transformer.epsilon)
    return np.asarray(_pooled(transformer, transformer.layers, state, np.ones(ids.shape, "f4")))


def _pooled(
    transformer: Transformer,
    top: Sequence[Layer],
    state: Tensor,
    mask: Tensor,
    drop: Any = tf.identity,
    kind: Any = tf.float32,
) -> Tensor:
    """Runs the `top` layers on `[rows, length, width]`, multiplying matrices in type `kind`."""
    heads, epsilon, size = transformer.heads, transformer.epsilon, tf.shape(state)
    depth = transformer.width // heads
    ignored = (mask[:, None, None, :] - 1) * 1e4

    def dense(values: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
        return tf.cast(tf.cast(values, kind) @ tf.cast(matrix, kind), tf.float32) + bias

    states = [tf.reshape(state, [-1, transformer.width])]
    for layer in top:
        views = dense(states[-1], layer.attend, layer.attend_bias)
        views = tf.transpose(
            tf.reshape(views, [size[0], size[1], 3, heads, depth]), [2, 0, 3, 1, 4]
        )
        queries, keys, values = tf.unstack(views, 3)
        scores = tf.matmul(queries * depth**-0.5, keys, transpose_b=True) + ignored
        heard = tf.transpose(tf.nn.softmax(scores) @ values, [0, 2, 1, 3])
        merged = dense(tf.reshape(heard, [-1, transformer.width]), layer.merge, layer.merge_bias)
        state = _normalized(
            states[-1] + drop(merged), layer.first_scale, layer.first_shift, epsilon
        )
        wide = tf.nn.gelu(dense(state, layer.widen, layer.widen_bias))
        narrow = drop(dense(wide, layer.narrow, layer.narrow_bias))
        states.append(_normalized(state + narrow, layer.second_scale, layer.second_shift, epsilon))
    shares = mask / tf.reduce_sum(mask, 1, keepdims=True)
    pooled = [states[each - len(transformer.layers) - 1] for each in transformer.depths]
    return tf.concat([tf.einsum("rl,rlw->rw", shares, tf.reshape(s, size)) for s in pooled], 1)


def _normalized(values: Tensor, scale: Tensor, shift: Tensor, epsilon: float) -> Tensor:
    centred = values - tf.reduce_mean(values, -1, keepdims=True)
    variance = tf.reduce_mean(tf.square(centred), -1, keepdims=True)
    return centred * tf.math.rsqrt(variance + epsilon) * scale + shift


def fine_tune(
    transformer: Transformer,
    head: Head,
    states: Sequence[NDArray[np.float16]],
    frozen: int,
    truth: Array,
    is_multi_label: bool,
    seed: int,
) -> Transformer:
    """`states` are each row's after the `frozen` layers, which so need not run again."""
    random = np.random.default_rng(seed)
    lengths = np.array([len(state) for state in states])
    batches = [
        rows for _ in range(EPOCHS) for rows in shuffled_batches(lengths, BATCH_ROWS, random)
    ]
    top = [Layer(*map(keras.Variable, layer)) for layer in transformer.layers[frozen:]]
    matrix, bias = keras.Variable(head.matrix), keras.Variable(head.bias)
    variables = [*(variable for layer in top for variable in layer), matrix, bias]
    warm_up = math.ceil(WARM_UP * len(batches))
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, max(len(batches) - warm_up, 1), warmup_target=LEARNING_RATE, warmup_steps=warm_up
    )
    adam = keras.optimizers.Adam(schedule)
    adam.build(variables)
    dropout, kind = keras.layers.Dropout(DROPOUT, seed=seed), _fastest_type()

    def step(state: Tensor, mask: Tensor, target: Tensor) -> None:
        with tf.GradientTape() as tape:
            pooled = _pooled(
                transformer, top, state, mask, lambda v: dropout(v, training=True), kind
            )
            logits = (pooled - head.centre) / head.spread @ matrix + bias
            if is_multi_label:
                losses = tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(target, logits), 1)
            else:
                smooth = target * (1 - LABEL_SMOOTHING) + LABEL_SMOOTHING / truth.shape[1]
                losses = tf.nn.softmax_cross_entropy_with_logits(smooth, logits)
            loss = tf.reduce_mean(losses)
        adam.apply(tape.gradient(loss, variables), variables)

    shapes = ([None, None, transformer.width], [None, None], [None, truth.shape[1]])
    compiled = tf.function(step, input_signature=list(map(tf.TensorSpec, shapes)), autograph=False)
    for done, rows in enumerate(batches, 1):
        compiled(*_padded(states, rows, lengths), truth[rows])
        report_progress("Fine-tuning the teacher", done, len(batches))
    tuned = [Layer(*map(np.array, layer)) for layer in top]
    return replace(transformer, layers=[*transformer.layers[:frozen], *tuned])


def _padded(
    states: Sequence[NDArray[np.float16]], rows: Rows, lengths: Rows
) -> tuple[Array, Array]:
    mask = np.arange(lengths[rows].max()) < lengths[rows, None]
    padded = np.zeros((*mask.shape, states[0].shape[1]), np.float32)
    padded[mask] = np.concatenate([states[row] for row in rows])
    return padded, mask.astype(np.float32)


def _fastest_type() -> Any:
    """bfloat16 is twice as fast where the processor has it, and far slower where it has not."""
    processor = Path("/proc/cpuinfo")
    return tf.bfloat16 if processor.exists() and "_bf16" in processor.read_text() else tf.float32
