"""Fitting the convolution, until the validation rows say to stop."""

import logging
from dataclasses import dataclass

import numpy as np

from batchcls.errors import UsageError
from batchcls.model.file.card import Epoch
from batchcls.options import spelt
from batchcls.progress import report_progress
from batchcls.training.blend.calibration import fit_blend
from batchcls.training.cnn.network import Runner, TextCNN
from batchcls.training.cnn.start import initial_weights
from batchcls.training.cnn.step import make_averaging, make_step, shuffled_batches
from batchcls.training.data.corpus import Corpus, Examples
from batchcls.training.settings import Settings
from batchcls.training.weights import Weights

log = logging.getLogger(__name__)

# Rows, and the batch size that suits them: small data needs steps, and large data needs speed.
BATCH_SIZES = {128: 8, 512: 32, 4_096: 32, 16_384: 128, 128_000: 128, 512_000: 512}
MOST_EPOCHS, FEWEST_EPOCHS, ROWS_WORTH_SEEING = 20, 3, 4_000_000
AVERAGES_PER_EPOCH = 6
SLOWEST_AVERAGING = 0.15
PROGRESS = 0.005  # A smaller share off the best loss does not renew the patience.
WATCHED_ROWS = 1_000


@dataclass(frozen=True)
class Convolution:
    weights: Weights
    history: list[Epoch]
    best_epoch: int
    runner: Runner


def fit_convolution(corpus: Corpus, settings: Settings) -> Convolution:
    """What is measured and kept is a running average of the weights, which generalises better."""
    random = np.random.default_rng(settings.seed)
    trainer = _Trainer(corpus, settings, random)
    runner = Runner(trainer.average)
    own = np.flatnonzero(corpus.training.weights == 1)
    watched = corpus.training[random.permutation(own)[:WATCHED_ROWS]]
    history: list[Epoch] = []
    lowest, last_progress = np.inf, 0
    suitable = min(max(ROWS_WORTH_SEEING // len(corpus.training), FEWEST_EPOCHS), MOST_EPOCHS)
    for number in range(1, (settings.epochs or suitable) + 1):
        trainer.run_epoch(f"Epoch {number}")
        if not len(corpus.checking):
            best_epoch, best = number, trainer.average.snapshot()
            continue
        history.append(epoch := _measure(runner, watched, corpus))
        log.info(
            "Epoch %d: the convolution's validation loss is %.3f, its accuracy %.1f%%",
            *(number, epoch.validation_loss, 100 * epoch.validation_accuracy),
        )
        if epoch.validation_loss < lowest * (1 - PROGRESS):
            last_progress = number
        if epoch.validation_loss < lowest:
            lowest, best_epoch, best = epoch.validation_loss, number, trainer.average.snapshot()
        if number - last_progress >= settings.patience:
            break
    trainer.average.restore(best)
    return Convolution(best, history, best_epoch, runner)


class _Trainer:
    def __init__(self, corpus: Corpus, settings: Settings, random: np.random.Generator) -> None:
        start = initial_weights(corpus, settings, random)
        self.average = TextCNN(start)
        self._network = TextCNN(start, settings.dropout, settings.seed)
        self._step = make_step(self._network, corpus, settings)
        self._move_average = make_averaging(self.average, self._network)
        self._examples = corpus.training
        self._word_dropout = settings.word_dropout
        self._batch_size = settings.batch_size or int(
            np.interp(len(corpus.training), list(BATCH_SIZES), list(BATCH_SIZES.values()))
        )
        self._random = random
        self._averaged = 0

    def run_epoch(self, task: str) -> None:
        tokens, truth = self._examples.tokens, self._examples.truth
        batches = shuffled_batches(tokens.lengths, self._batch_size, self._random)
        interval = max(1, len(batches) // AVERAGES_PER_EPOCH)
        for done, rows in enumerate(batches, 1):
            ids = tokens.padded(rows)
            ids *= self._random.random(ids.shape, np.float32) >= self._word_dropout
            self._step(ids, truth[rows].toarray(), self._examples.weights[rows])
            if (len(batches) - done) % interval == 0:
                self._update_average()
            report_progress(task, done, len(batches))

    def _update_average(self) -> None:
        self._averaged += 1
        self._move_average(np.float32(max(SLOWEST_AVERAGING, 2 / (self._averaged + 1))))


def _measure(runner: Runner, watched: Examples, corpus: Corpus) -> Epoch:
    """Losses are taken after calibration, which would otherwise hide progress or fake it."""
    sets = [
        (runner.logits(rows.tokens), rows.truth.toarray() > 0)
        for rows in (watched, corpus.checking)
    ]
    logits, truth = sets[-1]
    if not np.isfinite(logits).all():
        raise UsageError(f"Training diverged. Lower {spelt('learning_rate')}.")
    blend = fit_blend([logits], [1.0], truth, corpus.dataset.is_multi_label)
    figures = []
    for logits, truth in sets:
        best = blend.probabilities([logits]).argmax(1)
        figures += [blend.mean_loss([logits], truth), truth[np.arange(len(truth)), best].mean()]
    return Epoch(*(round(float(figure), 5) for figure in figures))
