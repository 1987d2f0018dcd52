"""A blend and its rule, and what they make of validation rows that they were not fitted on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from batchcls.model.text.tokens import Rows
from batchcls.model.trust.decisions import Decision, Rule
from batchcls.training.blend.calibration import Truth
from batchcls.training.blend.mix import Mix
from batchcls.training.blend.rule import fit_rare_class_rule, fit_rule
from batchcls.training.data.dataset import Dataset
from batchcls.training.weights import Array

FOLDS = 4
LEAST_GAIN = 0.005

Mixer = Callable[[Sequence[Array], Truth, bool], Mix]


@dataclass(frozen=True)
class Judgement:
    mix: Mix
    rule: Rule
    probabilities: Array
    decision: Decision
    loss: float
    error: float
    """The share of the cells of `[rows, labels]` that the decision has wrong."""

    def is_better_than(self, other: "Judgement") -> bool:
        return self.loss < (1 - LEAST_GAIN) * other.loss and self.error <= other.error


def judge(parts: Sequence[Array], dataset: Dataset, mixer: Mixer) -> Judgement:
    """A bias or a threshold for each of many labels would flatter the very rows that chose it."""
    rows = dataset.checking_rows
    mix, rule = _fit_on(rows, parts, dataset, mixer)
    probabilities = mix.probabilities(parts)
    decision = rule.decide(probabilities)
    by_class = rows[dataset.truth[rows].argmax(1).argsort(kind="stable")]
    for fold in range(FOLDS if len(rows) >= FOLDS else 0):
        own = by_class[fold::FOLDS]
        other_mix, other_rule = _fit_on(np.setdiff1d(rows, own), parts, dataset, mixer)
        probabilities[own] = other_mix.probabilities([part[own] for part in parts])
        decision.put(own, other_rule.decide(probabilities[own]))
        if not dataset.is_multi_label:  # Or a threshold might lie above all that the model gives.
            decision.confidence[own] = mix.link.rescaled(decision.confidence[own], other_mix.link)
    likelihoods = mix.link.likelihoods(probabilities[rows], dataset.truth[rows])
    error = float((decision.mask(len(dataset.labels)) != dataset.truth).mean())
    return Judgement(mix, rule, probabilities, decision, float(-np.log(likelihoods).mean()), error)


def _fit_on(rows: Rows, parts: Sequence[Array], dataset: Dataset, mixer: Mixer) -> tuple[Mix, Rule]:
    parts, truth = [part[rows] for part in parts], dataset.truth[rows]
    mix = mixer(parts, truth, dataset.is_multi_label)
    if dataset.is_multi_label:
        has_empty_rows = bool((dataset.lesson.targets.sum(1) == 0).any())
        return mix, fit_rule(mix.probabilities(parts), truth, has_empty_rows)
    if (dataset.class_weights != 1).any():
        return mix, fit_rare_class_rule(mix.probabilities(parts), truth, dataset.class_weights)
    return mix, Rule()
