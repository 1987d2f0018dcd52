"""The phrases of a text that most drove its label.

Runs of a few words are scored as texts of their own, by whatever decided their row, and those that
make the label most probable win. So a phrase is always a piece of the text, as it was written. Of a
longer text only a shortlist is scored: the runs whose tokens, each alone, most favour its label.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from batchcls.compiled import compiled, inlined, unsigned
from batchcls.model.file.opening import ModelFile
from batchcls.model.text.encoder import Encoder
from batchcls.model.text.lexicon import UNSPACED
from batchcls.model.text.tokens import Rows, Tokens
from batchcls.model.trust.decisions import Probabilities, log_odds
from batchcls.model.verdict import Verdict
from batchcls.tables.arrays import (
    Numbers,
    from_numpy,
    list_array,
    string_buffers,
    strings_of,
    text_slices,
)

PHRASES, WORDS_IN_PHRASE, TOKENS_IN_PHRASE = 3, 3, 64
PEAKS, PEAKS_FOR_TEACHER = 4, 16  # Each brings three runs: itself, and those a word to each side.
BYTES_AT_ONCE = 1 << 20
SCORES_AT_ONCE = 1 << 21
SPACE = ord(" ")
NO_PROMISE = -20.0  # Below the log-odds of any token.

Revision = Callable[[pa.StringArray, Probabilities], Probabilities]


class Explainer:
    """Thread-safe."""

    def __init__(self, encoder: Encoder, file: ModelFile, with_teacher: Revision) -> None:
        self._encoder, self._file, self._with_teacher = encoder, file, with_teacher
        shape = (len(encoder.lexicon.kinds), len(file.card.labels))
        # The log-odds of each token as a text of its own, worked out when it is first met.
        self._leanings, self._is_met = np.zeros(shape, np.float32), np.zeros(shape[0], bool)
        # By a character's first two bytes in UTF-8, which settle its script.
        self._is_unspaced = np.zeros((256, 256), bool)
        for first, last in UNSPACED if encoder.lexicon.cutting.unspaced else ():
            blocks = np.arange(first >> 6, min(last, 0xFFFF) // 64 + 1)
            self._is_unspaced[0xE0 | blocks >> 6, 0x80 | blocks & 0x3F] = True

    def phrases(self, texts: pa.StringArray, verdict: Verdict) -> pa.Array:
        """A list of them for each labelled row, the strongest first."""
        peaks = np.full(len(texts), PEAKS) * verdict.predicted.any(1)
        peaks[verdict.asked] *= PEAKS_FOR_TEACHER // PEAKS
        parts = []
        for part in text_slices(texts, BYTES_AT_ONCE):
            predicted, tokens = verdict.predicted[part], verdict.encoded.tokens[part]
            runs, firsts, rows = self._shortlist(texts[part], tokens, predicted, peaks[part])
            scores = self._support(runs, rows, predicted, peaks[part] > PEAKS)
            best, sizes = np.empty(len(runs), np.intp), np.zeros(len(predicted), np.intp)
            count = _best_apart(scores, firsts, rows, best, sizes)
            phrases = pc.utf8_trim_whitespace(runs.take(from_numpy(best[:count])))
            parts.append(list_array(phrases, sizes, verdict.labelled[part]))
        return pa.concat_arrays(parts)

    def _shortlist(
        self, texts: pa.StringArray, tokens: Tokens, predicted: NDArray[np.bool_], peaks: Rows
    ) -> tuple[pa.StringArray, Rows, Rows]:
        """The runs, the number of the first word of each, and its row."""
        text, offsets = string_buffers(texts)
        cuts = np.empty(offsets[-1] - offsets[0] + 1, np.int32)
        row_ends = np.empty(len(texts), np.intp)
        count = _cut_before_words(text, offsets, self._is_unspaced, cuts, row_ends)
        words = strings_of(cuts[: count + 1], text)
        alone, is_cut = self._encoder.tokens(words)
        self._meet(tokens.flat())
        promise, is_listed = np.empty(count, np.float32), np.zeros(count, bool)
        ends = np.empty(count, np.intp)
        sizes, most = alone.lengths + is_cut, self._encoder.lexicon.max_length
        known = (tokens.ids, tokens.starts, tokens.lengths, self._leanings, predicted)
        _weigh_words(*known, sizes, row_ends, most, promise, ends)
        _list_runs(promise, ends, row_ends, peaks, is_listed)
        firsts = np.flatnonzero(is_listed)
        starts, stops = cuts[firsts], cuts[np.minimum(firsts + WORDS_IN_PHRASE, ends[firsts])]
        bounds = np.cumulative_sum(stops - starts, dtype=np.int32, include_initial=True)
        _copy_spans(text, starts, bounds, content := np.empty(bounds[-1], np.uint8))
        return strings_of(bounds, content), firsts, row_ends.searchsorted(firsts, "right")

    def _meet(self, ids: Numbers) -> None:
        """Threads that meet one token at once store the same."""
        new = np.unique(ids[~self._is_met[ids]])
        for part in np.array_split(new, len(new) * self._leanings.shape[1] // SCORES_AT_ONCE + 1):
            alone = Tokens.end_to_end(part, np.ones(len(part), np.intp))
            self._leanings[part] = log_odds(self._file.probabilities(alone))
            self._is_met[part] = True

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


@compiled
def _cut_before_words(
    text: Numbers, offsets: Numbers, is_unspaced: Numbers, cuts: Numbers, row_ends: Rows
) -> int:
    """A word keeps the spaces after it."""
    count = 0
    for row in range(len(row_ends)):
        start, stop = offsets[row], offsets[row + 1]
        follows_gap, word_end = False, start
        for place in range(start, stop):
            byte = text[unsigned(place)]
            is_alone = byte >= 0xE0 and place + 1 < stop and is_unspaced[byte, text[place + 1]]
            cuts[unsigned(count)] = place
            begins = (byte > SPACE) & (follows_gap | (place == word_end))
            count += begins | is_alone | (place == start)
            follows_gap, word_end = byte <= SPACE, place + 3 if is_alone else word_end
        row_ends[row] = count
    cuts[count] = offsets[-1]
    return count


@compiled
def _weigh_words(
    ids: Numbers,
    starts: Rows,
    lengths: Rows,
    leanings: Numbers,
    predicted: Numbers,
    sizes: Rows,
    row_ends: Rows,
    max_length: int,
    promise: Numbers,
    ends: Rows,
) -> None:
    """Gives each word the highest leaning of its tokens to a label of its row's, and the end of
    the words that the model read whole: what lies past its limit drove nothing."""
    first = 0
    for row in range(len(row_ends)):
        end, read = first, 0
        while end < row_ends[row] and read + sizes[end] <= max_length:
            promise[end] = NO_PROMISE
            end, read = end + 1, read + sizes[end]
        for word in range(first, row_ends[row]):
            ends[word] = end
        for label in range(predicted.shape[1]):
            token = 0
            for word in range(first, end if predicted[row, label] else first):
                for place in range(token, min(token + sizes[word], lengths[row])):
                    promise[word] = max(promise[word], leanings[ids[starts[row] + place], label])
                token += sizes[word]
        first = row_ends[row]


@compiled
def _list_runs(
    promise: Numbers, ends: Rows, row_ends: Rows, peaks: Rows, is_listed: Numbers
) -> None:
    """Marks the first word of each run that is worth scoring. Spoils `promise`."""
    first = 0
    for row in range(len(row_ends)):
        end = ends[first] if first < row_ends[row] else first
        stop = max(end - WORDS_IN_PHRASE + 1, min(first + 1, end))  # A short text is one run.
        if stop - first <= 3 * peaks[row]:
            _fill(is_listed, first, stop, True)
        else:
            for word in range(first, stop):
                promise[word] += promise[word + 1] + promise[word + 2]
            for _ in range(peaks[row]):
                best = _highest(promise, first, stop)
                _fill(is_listed, max(best - 1, first), min(best + 2, stop), True)
                _fill(promise, max(best - 2, first), min(best + 3, stop), -np.inf)
        first = row_ends[row]


@compiled
def _best_apart(scores: Numbers, firsts: Rows, rows: Rows, best: Rows, sizes: Rows) -> int:
    """The best runs of each row that do not overlap. Spoils `scores`."""
    count = start = 0
    while start < len(rows):
        stop = start
        while stop < len(rows) and rows[stop] == rows[start]:
            stop += 1
        for _ in range(PHRASES):
            run = _highest(scores, start, stop)
            if scores[run] > 0:
                best[count], count = run, count + 1
                sizes[rows[run]] += 1
            for other in range(start, stop):
                scores[other] *= abs(firsts[other] - firsts[run]) >= WORDS_IN_PHRASE
        start = stop
    return count


@compiled
def _copy_spans(text: Numbers, starts: Numbers, bounds: Numbers, out: Numbers) -> None:
    for span in range(len(starts)):
        shift = starts[span] - bounds[span]
        for place in range(bounds[span], bounds[span + 1]):
            out[unsigned(place)] = text[unsigned(place + shift)]


@inlined
def _highest(values: Numbers, start: int, stop: int) -> int:
    best, highest = start, values[start]
    for place in range(start + 1, stop):
        value = values[unsigned(place)]
        best, highest = place if value > highest else best, max(value, highest)
    return best


@inlined
def _fill(values: Numbers, start: int, stop: int, value: float) -> None:
    for place in range(start, stop):
        values[place] = value
