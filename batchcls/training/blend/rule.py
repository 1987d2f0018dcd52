"""The rule that turns probabilities into labels: thresholds, or weights for rare classes."""

from dataclasses import replace

import numpy as np
from scipy import optimize
from sklearn.metrics import precision_recall_curve

from batchcls.evaluation.outcomes import share_right
from batchcls.model.trust.decisions import Rule, log_odds
from batchcls.training.blend.calibration import WEIGHT_PRIOR, Scores, Truth

THRESHOLD_PRIOR_ROWS = 2


def fit_rule(probabilities: Scores, truth: Truth, allows_empty: bool) -> Rule:
    rule = Rule(thresholds=_thresholds(probabilities, truth), allows_empty=allows_empty)
    decision = rule.decide(probabilities)
    odds, credit = log_odds(decision.confidence), share_right(decision.chosen, truth)

    def loss(values: Scores) -> float:
        slope, shift = values
        logits = slope * odds.astype(np.float64) + shift
        penalty = WEIGHT_PRIOR * ((slope - 1) ** 2 + shift**2)
        return float((np.logaddexp(0, logits) - credit * logits).sum() + penalty)

    best = optimize.minimize(loss, [1, 0], bounds=[(0.2, 3), (-3, 3)]).x
    return replace(rule, correction=best.tolist())


def _thresholds(probabilities: Scores, truth: Truth) -> list[float]:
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


def fit_rare_class_rule(probabilities: Scores, truth: Truth, class_weights: Scores) -> Rule:
    """Calibration undoes the weights in the loss, so they come back in the decision.

    In full they would give a rare class to every row with a hint of it, so only as much of them is
    kept as is best for macro-F1. Rare rows are few, so the probabilities count as half the truth.
    """
    expected = (truth + probabilities) / 2

    def macro_f1(rule: Rule) -> float:
        given = rule.decide(probabilities).mask(truth.shape[1])
        return float((2 * (given * expected).sum(0) / (given.sum(0) + expected.sum(0))).mean())

    rules = [Rule(weights=(class_weights**power).tolist()) for power in np.linspace(1, 0, 21)]
    return max(rules, key=macro_f1)
