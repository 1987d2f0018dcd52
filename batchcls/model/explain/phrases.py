"""The phrases of a text that most drove its label.

Runs of a few words are scored as texts of their own, by whatever decided their row, and those that
make the label most probable win. So a phrase is always a piece of the text, as it was written.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from batchcls.model.explain.shortlist import SCORES_AT_ONCE, Shortlist, best_apart
from batchcls.model.file.opening import ModelFile
from batchcls.model.text.encoder import Encoder
from batchcls.model.text.tokens import Rows, Tokens
from batchcls.model.trust.decisions import Probabilities
from batchcls.model.verdict import Verdict
from batchcls.tables.arrays import (
    Numbers,
    from_numpy,
    list_array,
    text_slices,
)

TOKENS_IN_PHRASE = 64
PEAKS, PEAKS_FOR_TEACHER = 4, 16  # Each brings three runs: itself, and those a word to each side.
BYTES_AT_ONCE = 1 << 20

Revision = Callable[[pa.StringArray, Probabilities], Probabilities]


class Explainer:
    """Thread-safe."""

    def __init__(self, encoder: Encoder, file: ModelFile, with_teacher: Revision) -> None:
        self._encoder, self._file, self._with_teacher = encoder, file, with_teacher
        self._shortlist = Shortlist(encoder, file)

    def phrases(self, texts: pa.StringArray, verdict: Verdict) -> pa.Array:
        """A list of them for each labelled row, the strongest first."""
        peaks = np.full(len(texts), PEAKS) * verdict.predicted.any(1)
        peaks[verdict.asked] *= PEAKS_FOR_TEACHER // PEAKS
        parts = []
        for part in text_slices(texts, BYTES_AT_ONCE):
            predicted, tokens = verdict.predicted[part], verdict.encoded.tokens[part]
            runs, firsts, rows = self._shortlist.runs(texts[part], tokens, predicted, peaks[part])
            scores = self._support(runs, rows, predicted, peaks[part] > PEAKS)
            best, sizes = best_apart(scores, firsts, rows, len(predicted))
            phrases = pc.utf8_trim_whitespace(runs.take(from_numpy(best)))
            parts.append(list_array(phrases, sizes, verdict.labelled[part]))
        return pa.concat_arrays(parts)

    def _support(
        self, runs: pa.StringArray, rows: Rows, predicted: NDArray[np.bool_], asked: Numbers
    ) -> NDArray[np.float32]:
        """How probable each run alone makes a label that its row was given."""
        whole, _ = self._encoder.tokens(runs)
        tokens = Tokens(whole.ids, whole.starts, np.minimum(whole.lengths, TOKENS_IN_PHRASE))
        scores, step = np.zeros(len(runs), np.float32), SCORES_AT_ONCE // predicted.shape[1]
        for start in range(0, len(runs), step):
            part = slice(start, start + step)
            found = self._file.probabilities(tokens[part])
            if len(places := np.flatnonzero(asked[rows[part]] & (tokens.lengths[part] > 0))):
                texts = pc.utf8_trim_whitespace(runs[part].take(from_numpy(places)))
                found[places] = self._with_teacher(texts, found[places])
            scores[part] = np.einsum("ij,ij->i", found, predicted.take(rows[part], 0))
        return scores
