"""One step of gradient descent, and the batches that feed it."""

from collections.abc import Callable

import numpy as np

from batchcls.model.text.tokens import Rows
from batchcls.training.backend import keras, tf
from batchcls.training.cnn.network import IDS, Tensor, TextCNN
from batchcls.training.cnn.start import token_paces, tuned_columns
from batchcls.training.data.corpus import Corpus
from batchcls.training.settings import Settings

LABEL_SMOOTHING = 0.1
EMBEDDING_RATE = 20  # Times the learning rate: Adagrad's steps shrink, and most tokens get few.
MOST_TOKENS = 40_000  # In a batch, so that long documents need no more memory than short ones.


def shuffled_batches(lengths: Rows, size: int, random: np.random.Generator) -> list[Rows]:
    """Rows of roughly one length go together, so that little time is spent on padding."""
    order = (lengths * random.uniform(0.85, 1.15, len(lengths))).argsort()
    batches, start = [], 0
    while start < len(order):
        rows = order[start : start + size]
        fitting = np.maximum.accumulate(lengths[rows]) * np.arange(1, len(rows) + 1) <= MOST_TOKENS
        batches.append(rows[: max(1, fitting.sum())])
        start += len(batches[-1])
    return [batches[number] for number in random.permutation(len(batches))]


def make_step(network: TextCNN, corpus: Corpus, settings: Settings) -> Callable[..., None]:
    """Adam for the layers; Adagrad for the embedding, on only the rows that a batch touches."""
    layers = network.trainable_variables
    adam = keras.optimizers.Adam(settings.learning_rate)
    adam.build(layers)
    embedding = network.embedding.value
    squares = tf.Variable(tf.fill([embedding.shape[0]], 1e-8))
    paces = token_paces(corpus.language)
    rates = tuned_columns(embedding.shape[1], settings.variant)
    rates *= settings.learning_rate * EMBEDDING_RATE

    def step(ids: Tensor, truth: Tensor, weights: Tensor) -> None:
        framed = network.framed(ids)
        vectors = tf.gather(embedding, framed)
        with tf.GradientTape() as tape:
            tape.watch(vectors)
            losses = _losses(network.convolve(vectors, training=True), truth, corpus)
            loss = tf.reduce_mean(losses * weights)
        by_position, *by_layer = tape.gradient(loss, [vectors, *layers])
        adam.apply(by_layer, layers)
        tokens, positions = tf.unique(tf.reshape(framed, [-1]))
        positions = tf.reshape(positions, tf.shape(framed))
        gradient = tf.math.unsorted_segment_sum(by_position, positions, tf.size(tokens))
        total = tf.gather(squares, tokens) + tf.reduce_mean(tf.square(gradient), 1)
        squares.scatter_update(tf.IndexedSlices(total, tokens))
        pace = tf.gather(paces, tokens) * tf.math.rsqrt(total)
        embedding.scatter_sub(tf.IndexedSlices(gradient * pace[:, None] * rates, tokens))

    truth = tf.TensorSpec([None, len(corpus.dataset.labels)], tf.float32)
    compiled: Callable[..., None] = tf.function(
        step, input_signature=[IDS, truth, tf.TensorSpec([None])], autograph=False
    )
    return compiled


def make_averaging(average: TextCNN, network: TextCNN) -> Callable[..., None]:
    """Moves the average a share of the way to the network."""

    def move(share: Tensor) -> None:
        for mean, current in zip(average.weights, network.weights, strict=True):
            mean.assign_add(share * (current - mean))

    compiled: Callable[..., None] = tf.function(
        move, input_signature=[tf.TensorSpec([])], autograph=False
    )
    return compiled


def _losses(logits: Tensor, truth: Tensor, corpus: Corpus) -> Tensor:
    if corpus.dataset.is_multi_label:
        losses = tf.nn.weighted_cross_entropy_with_logits(
            truth, logits, corpus.dataset.class_weights
        )
        return tf.reduce_sum(losses, 1)
    smooth = truth * (1 - LABEL_SMOOTHING) + LABEL_SMOOTHING / len(corpus.dataset.labels)
    losses = tf.nn.softmax_cross_entropy_with_logits(smooth, logits)
    return losses * tf.reduce_sum(truth * corpus.dataset.class_weights, 1)
