"""Weighing several scores into probabilities that mean what they say."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special
from sklearn.metrics import precision_recall_curve

Scores = NDArray[Any]  # [rows, labels]
Truth = NDArray[np.bool_]  # [rows, labels]

# What it costs, in rows' worth of loss, to stray from the usual weights, no bias and no doubt.
# Thirty validation rows then change little, and three thousand decide alone.
WEIGHT_PRIOR, BIAS_PRIOR, DOUBT_PRIOR = 4.0, 8.0, 20.0
DOUBT_RANGE = (1e-6, 0.3)
THRESHOLD_PRIOR_ROWS = 30


@dataclass(frozen=True)
class Link:
    """From logits to probabilities: a softmax or sigmoid, then `* (1 - doubt) + floor`.

    Some labels are wrong however clear their text. Without `doubt` to allow for them, a model must
    be timid about every row in order not to be too sure of those.
    """

    is_multi_label: bool
    doubt: float = 0.0

    def floor(self, labels: int) -> float:
        return 0.0 if self.is_multi_label else self.doubt / labels

    def __call__(self, logits: Scores) -> Scores:
        plain = special.expit(logits) if self.is_multi_label else special.softmax(logits, 1)
        probabilities: Scores = plain * (1 - self.doubt) + self.floor(logits.shape[1])
        return probabilities

    def likelihoods(self, probabilities: Scores, truth: Truth) -> Scores:
        """The probability given to what was true: `[rows, 1]`, or `[rows, labels]`."""
        if self.is_multi_label:
            return np.where(truth, probabilities, 1 - probabilities).clip(1e-30)
        return probabilities[truth][:, None]


@dataclass(frozen=True)
class Blend:
    weights: NDArray[np.float32]
    bias: NDArray[np.float32]
    link: Link

    def probabilities(self, parts: Sequence[Scores]) -> Scores:
        return self.link(np.stack(parts, -1) @ self.weights + self.bias)

    def mean_loss(self, parts: Sequence[Scores], truth: Truth) -> float:
        likelihoods = self.link.likelihoods(self.probabilities(parts), truth)
        return float(-np.log(likelihoods).sum()) / len(truth)


def fit_blend(
    parts: Sequence[Scores], usual: Sequence[float], truth: Truth, is_multi_label: bool
) -> Blend:
    """The most probable weight for each part, bias for each label and doubt."""
    stacked, prior = np.stack(parts, -1).astype(np.float64), np.array(usual)
    count, labels = len(parts), truth.shape[1]
    plain = Link(is_multi_label)
    by_chance = ~truth if is_multi_label else 1 / labels

    def objective(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weights, bias, doubt = values[:count], values[count:-1], values[-1]
        probabilities = plain(stacked @ weights + bias)
        undoubted = plain.likelihoods(probabilities, truth)
        likelihoods = (1 - doubt) * undoubted + doubt * by_chance
        errors = (probabilities - truth) * ((1 - doubt) * undoubted / likelihoods)
        stray = weights / prior - 1
        penalty = (
            WEIGHT_PRIOR * stray @ stray + BIAS_PRIOR * bias @ bias
        ) / 2 + DOUBT_PRIOR * doubt
        gradient = [
            np.tensordot(errors, stacked, 2) + WEIGHT_PRIOR * stray / prior,
            errors.sum(0) + BIAS_PRIOR * bias,
            [((undoubted - by_chance) / likelihoods).sum() + DOUBT_PRIOR],
        ]
        return penalty - np.log(likelihoods).sum(), np.concatenate(gradient)

    bounds = [*((weight / 20, None) for weight in usual), *[(None, None)] * labels, DOUBT_RANGE]
    start = np.concatenate([prior, np.zeros(labels), [0.01]])
    best = optimize.minimize(objective, start, jac=True, bounds=bounds, tol=1e-7).x
    weights, bias = np.split(best[:-1].astype(np.float32), [count])
    return Blend(weights, bias, Link(is_multi_label, float(best[-1])))


def fit_thresholds(probabilities: Scores, truth: Truth) -> list[float]:
    """Each label's best threshold for F1; a rare label's leans on the one best for all labels."""
    shared = _best_threshold(probabilities.ravel(), truth.ravel())
    thresholds = []
    for column, is_true in zip(probabilities.T, truth.T, strict=True):
        trust = is_true.sum() / (is_true.sum() + THRESHOLD_PRIOR_ROWS)
        thresholds.append(float(trust * _best_threshold(column, is_true) + (1 - trust) * shared))
    return thresholds


def _best_threshold(probabilities: Scores, truth: Truth) -> float:
    if not truth.any():
        return 0.5
    precision, recall, thresholds = precision_recall_curve(truth, probabilities)
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
    # For calibrated probabilities the best threshold is half the best F1. It is far steadier than
    # the threshold at which that F1 was seen, so the two are averaged.
    return float(f1.max() / 2 + thresholds[f1[:-1].argmax()]) / 2
