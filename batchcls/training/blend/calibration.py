"""Weighing several scores into probabilities that mean what they say."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

Scores = NDArray[Any]  # [rows, labels]
Truth = NDArray[np.bool_]  # [rows, labels]

# What it costs, in rows' worth of loss, to stray from the usual weights, no bias and no doubt.
# Thirty validation rows then change little, and three thousand decide alone.
WEIGHT_PRIOR, BIAS_PRIOR, DOUBT_PRIOR = 4.0, 8.0, 20.0
INDEPENDENT_BIAS_PRIOR = 0.5  # In multi-label the bias must also carry how rare the label is.
DOUBT_RANGE = (1e-6, 0.3)


@dataclass(frozen=True)
class Link:
    """From logits to probabilities: a softmax or sigmoid, then `* (1 - doubt) + floor`.

    Some labels are wrong however clear their text. Without `doubt` to allow for them, a model must
    be timid about every row in order not to be too sure of those.
    """

    is_multi_label: bool
    doubt: NDArray[np.float32]
    """For each label; without multi-label, the same for all."""

    @property
    def floor(self) -> NDArray[np.float32]:
        return self.doubt * np.float32(0 if self.is_multi_label else 1 / len(self.doubt))

    def __call__(self, logits: Scores) -> Scores:
        plain = special.expit(logits) if self.is_multi_label else special.softmax(logits, 1)
        probabilities: Scores = plain * (1 - self.doubt) + self.floor
        return probabilities

    def rescaled(self, confidence: Scores, other: "Link") -> Scores:
        """Without multi-label: a confidence under the `other` link, as this one would give it."""
        plain = (confidence - other.floor[0]) / (1 - other.doubt[0])
        own: Scores = plain * (1 - self.doubt[0]) + self.floor[0]
        return own

    def likelihoods(self, probabilities: Scores, truth: Truth) -> Scores:
        """The probability given to what was true: `[rows, 1]`, or `[rows, labels]`."""
        if self.is_multi_label:
            return np.where(truth, probabilities, 1 - probabilities).clip(1e-30)
        return probabilities[truth][:, None]


@dataclass(frozen=True)
class Blend:
    weights: NDArray[np.float32]
    """`[parts, labels]`"""

    bias: NDArray[np.float32]
    link: Link

    def probabilities(self, parts: Sequence[Scores]) -> Scores:
        return self.link(self.logits(parts))

    def logits(self, parts: Sequence[Scores]) -> Scores:
        logits: Scores = np.einsum("prl,pl->rl", parts, self.weights) + self.bias
        return logits

    def mean_loss(self, parts: Sequence[Scores], truth: Truth) -> float:
        likelihoods = self.link.likelihoods(self.probabilities(parts), truth)
        return float(-np.log(likelihoods).sum()) / len(truth)


def fit_each_label(parts: Sequence[Scores], usual: Sequence[float], truth: Truth) -> Blend:
    """For multi-label: each label strays from the shared blend as far as its rows allow."""
    shared = fit_blend(parts, usual, truth, is_multi_label=True).weights[:, 0].tolist()
    own = [
        fit_blend([part[:, [n]] for part in parts], shared, truth[:, [n]], is_multi_label=True)
        for n in range(truth.shape[1])
    ]
    return Blend(
        np.hstack([blend.weights for blend in own]),
        np.hstack([blend.bias for blend in own]),
        Link(True, np.hstack([blend.link.doubt for blend in own])),
    )


def fit_confidence(logits: Scores, truth: Truth) -> tuple[float, Link]:
    """A factor for the logits and a link, judged only by whether the best label is right."""
    exact = logits.astype(np.float64)
    is_right = truth[np.arange(len(truth)), logits.argmax(1)]

    def loss(values: NDArray[np.float64]) -> float:
        sharpness, doubt = values
        confidence = Link(False, np.full(truth.shape[1], doubt))(exact * sharpness).max(1)
        penalty = WEIGHT_PRIOR * (sharpness - 1) ** 2 + DOUBT_PRIOR * doubt
        return float(penalty - np.log(np.where(is_right, confidence, 1 - confidence)).sum())

    # However well a few rows went, they cannot show that the next is certain.
    bounds = [(0.5, 2), (1 / (len(truth) + DOUBT_PRIOR), DOUBT_RANGE[1])]
    sharpness, doubt = optimize.minimize(loss, [1, 0.01], bounds=bounds).x.tolist()
    return sharpness, Link(False, np.full(truth.shape[1], doubt, np.float32))


def fit_blend(
    parts: Sequence[Scores], usual: Sequence[float], truth: Truth, is_multi_label: bool
) -> Blend:
    """The most probable bias for each label, and weight for each part and doubt for them all."""
    stacked, prior = np.stack(parts, -1).astype(np.float64), np.array(usual)
    count, labels = len(parts), truth.shape[1]
    plain = Link(is_multi_label, np.zeros(labels, np.float32))
    bias_prior = INDEPENDENT_BIAS_PRIOR if is_multi_label else BIAS_PRIOR
    by_chance = ~truth if is_multi_label else 1 / labels

    def objective(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weights, bias, doubt = values[:count], values[count:-1], values[-1]
        probabilities = plain(stacked @ weights + bias)
        undoubted = plain.likelihoods(probabilities, truth)
        likelihoods = (1 - doubt) * undoubted + doubt * by_chance
        errors = (probabilities - truth) * ((1 - doubt) * undoubted / likelihoods)
        stray = weights / prior - 1
        penalty = (
            WEIGHT_PRIOR * stray @ stray + bias_prior * bias @ bias
        ) / 2 + DOUBT_PRIOR * doubt
        gradient = [
            np.tensordot(errors, stacked, 2) + WEIGHT_PRIOR * stray / prior,
            errors.sum(0) + bias_prior * bias,
            [((undoubted - by_chance) / likelihoods).sum() + DOUBT_PRIOR],
        ]
        return penalty - np.log(likelihoods).sum(), np.concatenate(gradient)

    bounds = [*((weight / 20, None) for weight in usual), *[(None, None)] * labels, DOUBT_RANGE]
    start = np.concatenate([prior, np.zeros(labels), [0.01]])
    best = optimize.minimize(objective, start, jac=True, bounds=bounds, tol=1e-7).x
    weights, bias = np.split(best[:-1].astype(np.float32), [count])
    link = Link(is_multi_label, np.full_like(bias, best[-1]))
    return Blend(np.tile(weights[:, None], labels), bias, link)
