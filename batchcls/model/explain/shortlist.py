"""The runs of a few words that are worth scoring, and the best of them once they are scored.

Of a short text that is every run; of a longer one, those whose tokens, each alone, most favour its
label.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from batchcls.compiled import compiled, inlined, unsigned
from batchcls.model.file.opening import ModelFile
from batchcls.model.text.encoder import Encoder
from batchcls.model.text.lexicon import UNSPACED
from batchcls.model.text.tokens import Rows, Tokens
from batchcls.model.trust.decisions import log_odds
from batchcls.tables.arrays import (
    Numbers,
    string_buffers,
    strings_of,
)

PHRASES, WORDS_IN_PHRASE = 3, 3
SCORES_AT_ONCE = 1 << 21
SPACE = ord(" ")
NO_PROMISE = -20.0  # Below the log-odds of any token.


class Shortlist:
    """Thread-safe."""

    def __init__(self, encoder: Encoder, file: ModelFile) -> None:
        self._encoder, self._file = encoder, file
        shape = (len(encoder.lexicon.kinds), len(file.card.labels))
        # The log-odds of each token as a text of its own, worked out when it is first met.
        self._leanings, self._is_met = np.zeros(shape, np.float32), np.zeros(shape[0], bool)
        # By a character's first two bytes in UTF-8, which settle its script.
        self._is_unspaced = np.zeros((256, 256), bool)
        for first, last in UNSPACED if encoder.lexicon.cutting.unspaced else ():
            blocks = np.arange(first >> 6, min(last, 0xFFFF) // 64 + 1)
            self._is_unspaced[0xE0 | blocks >> 6, 0x80 | blocks & 0x3F] = True

    def runs(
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


def best_apart(scores: Numbers, firsts: Rows, rows: Rows, row_count: int) -> tuple[Rows, Rows]:
    """The best runs of each row that do not overlap, and how many each row has. Spoils `scores`."""
    best, sizes = np.empty(len(scores), np.intp), np.zeros(row_count, np.intp)
    return best[: _choose_runs(scores, firsts, rows, best, sizes)], sizes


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
def _choose_runs(scores: Numbers, firsts: Rows, rows: Rows, best: Rows, sizes: Rows) -> int:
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
