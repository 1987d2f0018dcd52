"""Weighing several scores into probabilities that mean what they say."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special
from sklearn.metrics import precision_recall_curve

Scores = NDArray[np.float32]  # [rows, labels]
Truth = NDArray[np.bool_]  # [rows, labels]

# How many rows' worth of loss it costs to stray from the usual weights and from no bias. Thirty
# validation rows then change little, and three thousand decide alone.
WEIGHT_PRIOR, BIAS_PRIOR = 4.0, 8.0
THRESHOLD_PRIOR_ROWS = 30


@dataclass(frozen=True)
class Blend:
    weights: NDArray[np.float32]
    bias: NDArray[np.float32]

    def logits(self, parts: Sequence[Scores]) -> Scores:
        logits: Scores = np.stack(parts, -1) @ self.weights + self.bias
        return logits


def to_probabilities(logits: Scores, is_multi_label: bool) -> Scores:
    result: Scores = special.expit(logits) if is_multi_label else special.softmax(logits, 1)
    return result


def mean_loss(logits: Scores, truth: Truth, is_multi_label: bool) -> float:
    """Cross-entropy for each row."""
    total = np.logaddexp(0, logits) if is_multi_label else special.logsumexp(logits, 1)
    return float(total.sum() - logits[truth].sum()) / len(logits)


def fit_blend(
    parts: Sequence[Scores], usual: Sequence[float], truth: Truth, is_multi_label: bool
) -> Blend:
    """The most probable weight for each part and bias for each label, starting from `usual`."""
    stacked, prior = np.stack(parts, -1).astype(np.float64), np.array(usual)
    count = len(parts)

    def objective(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weights, bias = values[:count], values[count:]
        logits = stacked @ weights + bias
        errors = to_probabilities(logits, is_multi_label) - truth
        stray = weights / prior - 1
        loss = mean_loss(logits, truth, is_multi_label) * len(truth)
        loss += (WEIGHT_PRIOR * stray @ stray + BIAS_PRIOR * bias @ bias) / 2
        by_weight = np.tensordot(errors, stacked, 2) + WEIGHT_PRIOR * stray / prior
        return loss, np.concatenate([by_weight, errors.sum(0) + BIAS_PRIOR * bias])

    labels = truth.shape[1]
    bounds = [(weight / 20, None) for weight in usual] + [(None, None)] * labels
    start = np.concatenate([prior, np.zeros(labels)])
    best = optimize.minimize(objective, start, jac=True, bounds=bounds, tol=1e-7).x
    return Blend(best[:count].astype(np.float32), best[count:].astype(np.float32))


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
