"""The weights that training starts from."""

from itertools import pairwise

import numpy as np

from batchcls.model.text.tokens import PAD
from batchcls.training.data.corpus import Corpus
from batchcls.training.settings import Settings, Variant
from batchcls.training.text.language import Language
from batchcls.training.weights import Array, Weights

RANDOM_SCALE = 0.05
PRETRAINED_SCALE = 0.3
PRETRAINED_PACE = 0.1  # Faster tuning wipes out more than it teaches.


def initial_weights(corpus: Corpus, settings: Settings, random: np.random.Generator) -> Weights:
    def normal(*shape: int) -> Array:
        inputs = float(np.prod(shape[:-1]))
        return random.standard_normal(shape, np.float32) * np.float32(inputs**-0.5)

    embedding = _embedding(corpus, settings, random)
    kernels = [normal(w, embedding.shape[1], settings.filters) for w in settings.filter_widths]
    hidden = [settings.hidden_size] if settings.hidden_size else []
    sizes = [settings.filters * len(kernels), *hidden, len(corpus.dataset.labels)]
    biases = [np.zeros(size, np.float32) for size in sizes[1:]]
    if corpus.dataset.is_multi_label:
        share = (corpus.training.truth.sum(0) + 1) / (len(corpus.training) + 2)
        biases[-1] += np.log(share / (1 - share))
    return Weights(embedding, kernels, [normal(*shape) for shape in pairwise(sizes)], biases, [])


def tuned_columns(size: int, variant: Variant | None) -> Array:
    """1 for each column of the embedding that training may change."""
    first = {Variant.STATIC: size, Variant.MULTICHANNEL: size // 2}.get(variant or Variant.RAND, 0)
    return (np.arange(size) >= first).astype(np.float32)


def token_paces(language: Language) -> Array:
    """How fast each token's vector may change."""
    paces = np.ones(len(language.vocabulary), np.float32)
    if language.vectors is not None:
        paces[language.vectors.any(1)] = PRETRAINED_PACE
    paces[PAD] = 0
    return paces


def _embedding(corpus: Corpus, settings: Settings, random: np.random.Generator) -> Array:
    vectors = corpus.language.vectors
    size = settings.embedding_size if vectors is None else vectors.shape[1]
    embedding = random.standard_normal((len(corpus.language.vocabulary), size), np.float32)
    embedding *= RANDOM_SCALE
    embedding[corpus.token_counts == 0] = 0  # Noise that training never touched would only mislead.
    if vectors is not None:
        has_vector = vectors.any(1)
        embedding[has_vector] = corpus.language.whitened[has_vector] * PRETRAINED_SCALE
    embedding[PAD] = 0
    return np.tile(embedding, 2) if settings.variant == Variant.MULTICHANNEL else embedding
