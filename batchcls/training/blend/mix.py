"""Weighing the branches into calibrated probabilities and a decision, on validation rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from batchcls.model.trust.decisions import LEAST_PROBABILITY, log_odds
from batchcls.training.blend.calibration import (
    Link,
    Truth,
    fit_blend,
    fit_confidence,
    fit_each_label,
)
from batchcls.training.linear.ngrams import Ngrams
from batchcls.training.weights import Array, Gate, Weights

# The weights that suit most data. They decide where validation rows are few.
CONVOLUTION, LINEAR, SVM, BAYES = 0.4, 0.8, 2.0, 0.25
STUDENT, TEACHER = 0.4, 0.8
# The gate is at least half open for this share of the rows that would change label.
OVERRULINGS_HEARD = 0.95
LEAST_CERTAINTY, USUAL_CERTAINTY, MOST_CERTAINTY = 0.5, 0.7, 0.999
# It shuts over this share of the way from there to certainty, or sooner.
FADE, WIDEST_FADE = 0.2, 0.06


@dataclass(frozen=True)
class Mix:
    """It stands apart from the linear fits, so that those can be made again on more rows.

    Its `parts` are the convolution's logits and then, if any, the SVM's and naive Bayes's. Or they
    are the whole TextCNN's and the teacher's.
    """

    weights: Array
    """`[parts, labels]`"""

    bias: Array
    link: Link
    gate: Gate | None = None

    def logits(self, parts: Sequence[Array]) -> Array:
        """What `network` would give, without running it."""
        convolution, *linear = np.stack(parts) * self.weights[:, None]
        if self.gate is None:
            return np.asarray(convolution + self.bias + sum(linear))
        alone = sum(linear) + self.gate.bias
        certainty = softmax(alone, 1).max(1, keepdims=True)
        openness = ((self.gate.shut_at - certainty) * self.gate.slope).clip(0, 1)
        weight = self.gate.when_shut + openness * self.gate.when_open
        return np.asarray(alone * weight + openness * (convolution + self.bias))

    def probabilities(self, parts: Sequence[Array]) -> Array:
        return self.link(self.logits(parts))

    def network(
        self, convolution: Weights, ngrams: Ngrams | None, fits: Sequence[Array]
    ) -> Weights:
        weighed = convolution.rescaled(self.weights[0], self.bias)
        if ngrams is None:
            return weighed
        tables, bias = ngrams.tables(np.einsum("fcl,fl->cl", fits, self.weights[1:]))
        if self.gate is None:
            return replace(weighed.rescaled(1.0, bias), tables=tables)
        return replace(weighed, tables=tables, gate=self.gate._replace(bias=self.gate.bias + bias))

    def sharpened(self, factor: float, link: Link) -> "Mix":
        """With every logit times `factor`. The gate still sees what it saw."""
        gate = self.gate and self.gate._replace(
            when_shut=self.gate.when_shut * factor, when_open=self.gate.when_open * factor
        )
        weights = np.vstack([self.weights[:1] * factor, self.weights[1:]])
        return Mix(weights, self.bias * factor, link, gate)


def fit_mix(parts: Sequence[Array], truth: Truth, is_multi_label: bool) -> Mix:
    usual = (CONVOLUTION, SVM, BAYES) if len(parts) > 1 else (1.0,)
    if is_multi_label:
        blend = fit_each_label(parts, usual, truth)
        return Mix(blend.weights, blend.bias, blend.link)
    if len(parts) > 1:
        mix = _gated(parts, truth)
    else:
        blend = fit_blend(parts, usual, truth, is_multi_label)
        mix = Mix(blend.weights, blend.bias, blend.link)
    return mix.sharpened(*fit_confidence(mix.logits(parts), truth))


def fit_teacher_mix(parts: Sequence[Array], truth: Truth, is_multi_label: bool) -> Mix:
    if is_multi_label:
        blend = fit_each_label(parts, (STUDENT, TEACHER), truth)
        return Mix(blend.weights, blend.bias, blend.link)
    blend = fit_blend(parts, (STUDENT, TEACHER), truth, is_multi_label)
    sharpness, link = fit_confidence(blend.logits(parts), truth)
    return Mix(blend.weights * sharpness, blend.bias * sharpness, link)


def student_logits(probabilities: Array, is_multi_label: bool) -> Array:
    """The TextCNN's graph gives only probabilities."""
    return (
        log_odds(probabilities) if is_multi_label else np.log(probabilities.clip(LEAST_PROBABILITY))
    )


def _gated(parts: Sequence[Array], truth: Truth) -> Mix:
    alone = fit_blend(parts[1:], (SVM, BAYES), truth, is_multi_label=False)
    branches = [parts[0], alone.logits(parts[1:])]
    both = fit_blend(branches, (CONVOLUTION, LINEAR), truth, is_multi_label=False)
    is_overruled = both.logits(branches).argmax(1) != branches[1].argmax(1)
    certainties = [USUAL_CERTAINTY, *softmax(branches[1], 1).max(1)[is_overruled]]
    open_below = np.quantile(certainties, OVERRULINGS_HEARD).clip(LEAST_CERTAINTY, MOST_CERTAINTY)
    fade = min((1 - open_below) * FADE, WIDEST_FADE)
    numbers = (open_below + fade / 2, 1 / fade, 1, both.weights[1, 0] - 1)
    gate = Gate(alone.bias, *(np.array([number], np.float32) for number in numbers))
    return Mix(np.vstack([both.weights[:1], alone.weights]), both.bias, both.link, gate)
