"""Fitting each branch on its own loss, then weighing them into one calibrated network."""

from dataclasses import dataclass, replace

import numpy as np

from batchcls.evaluation.calibration import calibrate
from batchcls.evaluation.thresholds import fit_rule
from batchcls.model.decisions import Rule
from batchcls.training.convolution import Epoch, fit_convolution
from batchcls.training.corpus import Corpus
from batchcls.training.linear import LinearBranch
from batchcls.training.network import Runner, TextCNN
from batchcls.training.settings import ClassWeight, Settings
from batchcls.training.weights import Array, Weights

USUAL_WEIGHTS = (0.5, 1.8, 0.2)  # Of the convolution, the SVM and naive Bayes.
WORTH_REFITTING = 1.03  # Times the training rows.


@dataclass(frozen=True)
class Fitted:
    weights: Weights
    doubt: Array
    rule: Rule
    history: list[Epoch]
    best_epoch: int
    validation_probabilities: Array
    """From before the linear branch's last fit, so never from a model that had seen these rows."""


def fit(corpus: Corpus, settings: Settings) -> Fitted:
    convolution = fit_convolution(corpus, settings)
    truth = corpus.checking.truth.toarray()
    parts = [convolution.validation_logits]
    if settings.linear_branch:
        branch = LinearBranch(corpus)
        linear = branch.fit(corpus.training)
        counts = branch.ngrams.matrix(corpus.checking.tokens)
        parts += [counts @ weights for weights in linear]
    usual = USUAL_WEIGHTS if settings.linear_branch else (1.0,)
    blend = calibrate(parts, usual, truth, corpus.is_multi_label)
    weights = _rescaled(convolution.weights, blend.weights[0], blend.bias)

    def with_linear(fits: list[Array]) -> Weights:
        tables, bias = branch.ngrams.tables(np.einsum("pcl,pl->cl", fits, blend.weights[1:]))
        return replace(_rescaled(weights, 1.0, bias), tables=tables)

    checked = with_linear(linear) if settings.linear_branch else weights
    logits = Runner(TextCNN(checked)).logits(corpus.validation.encoded.tokens)
    final = checked
    if settings.linear_branch and len(corpus.everything) > WORTH_REFITTING * len(corpus.training):
        final = with_linear(branch.fit(corpus.everything))
    return Fitted(
        final,
        blend.link.doubt,
        _rule(corpus, settings, blend.probabilities(parts)),
        convolution.history,
        convolution.best_epoch,
        blend.link(logits),
    )


def _rescaled(weights: Weights, scale: Array | float, shift: Array) -> Weights:
    """The same network, with `logits * scale + shift` as its logits."""
    return replace(
        weights,
        matrices=[*weights.matrices[:-1], weights.matrices[-1] * scale],
        biases=[*weights.biases[:-1], weights.biases[-1] * scale + shift],
    )


def _rule(corpus: Corpus, settings: Settings, probabilities: Array) -> Rule:
    if corpus.is_multi_label:
        has_empty_rows = bool((corpus.everything.truth.sum(1) == 0).any())
        return fit_rule(probabilities, corpus.checking.truth.toarray(), has_empty_rows)
    if settings.class_weight == ClassWeight.BALANCED:
        # Calibration undoes the weights in the loss, so they come back in the decision.
        return Rule(weights=corpus.class_weights.tolist())
    return Rule()
