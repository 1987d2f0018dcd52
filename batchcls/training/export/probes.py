"""Made-up rows to check an export on, so that a model folder need hold no real one.

Real rows would be poor at it anyway: the linear branch knows them, so the convolution is not asked.
"""

import numpy as np

from batchcls.model.text.tokens import Tokens
from batchcls.training.checkpoint import Checkpoint
from batchcls.training.cnn.network import Runner

ROWS, MOST_TOKENS = 10_000, 400_000
MOST_LEANING = 3.0  # Tokens that speak for the row's label, over the root of its length.
MOST_TOKENS_RANKED = 30_000


def make_probes(checkpoint: Checkpoint, runner: Runner) -> Tokens:
    """Rows of the usual lengths, from every token, and from doubtful to clear for every label."""
    random, card = np.random.default_rng(0), checkpoint.card
    usual, spread = card.baseline.means.log_length, card.baseline.deviations.log_length
    lengths = np.rint(2 ** random.normal(usual, spread + 0.5, ROWS)).astype(np.intp)
    lengths = lengths.clip(1, card.lexicon.max_length)
    lengths = lengths[: lengths.cumsum().searchsorted(MOST_TOKENS) + 1]
    ids = random.integers(1, len(checkpoint.weights.embedding), lengths.sum())

    ranked = random.permutation(np.unique(ids))[:MOST_TOKENS_RANKED]
    logits = runner.logits(Tokens.end_to_end(ranked, np.ones_like(ranked)))
    order = (logits.mean(1, keepdims=True) - logits).argsort(0)
    telling = ranked[order[: len(ranked) // (4 * len(card.labels)) + 1]]  # [tokens, labels]

    labels = random.integers(len(card.labels), size=len(lengths)).repeat(lengths)
    leaning = (random.uniform(0, MOST_LEANING, len(lengths)) / np.sqrt(lengths)).repeat(lengths)
    tellers = telling[random.integers(len(telling), size=len(ids)), labels]
    return Tokens.end_to_end(np.where(random.random(len(ids)) < leaning, tellers, ids), lengths)
