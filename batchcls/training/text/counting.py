"""Counting words so that what is private to a row, or to a person, never becomes a token."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from batchcls.evaluation.copies import LINK
from batchcls.model.text.alphabet import alphabet_of
from batchcls.model.text.lexicon import Cutting
from batchcls.model.text.tokens import Rows
from batchcls.model.text.words import Role, Words, cut_words
from batchcls.tables.arrays import rows_by_chunk
from batchcls.training.settings import Tokenization
from batchcls.training.text.tokenizer import CUTTINGS

FEWEST_TEXTS = 3  # What fewer texts have may well be a secret.
HANDFUL = 30
LEAST_RECURRING = 0.4  # Of the runs of three in the texts, that other texts must have too.
COUNTED_BYTES = 48 << 20  # More text than this would hardly change the commonest words.

# However common these are, no part of one is counted as a word.
_ADDRESSES = rf"[\pL\pN._%+-]+@[\pL\pN-]+(?:\.[\pL\pN-]+)+|{LINK}"
_LONG_NUMBER = r"\p{Nd}(?:[\pZ\s().,/+\p{Pd}]{0,2}\p{Nd}){6,}"  # A phone or card, in any grouping.
_CODE = re.compile(r"(?:\D*\d){5}|(?=.{9})\D*\d|.{41}")  # Five digits; long with one; very long.


@dataclass(frozen=True)
class WordCounts:
    """In how many texts each occurs."""

    texts: int
    words: Counter[str]
    characters: Counter[str]
    runs: Counter[str]
    """Of unspaced characters; only those that several texts have."""

    texts_with: dict[str, list[int]]
    """For each word, the first `FEWEST_TEXTS` texts that have it."""

    @cached_property
    def whole(self) -> Counter[str]:
        return self.words + self.runs

    def common_words(self) -> list[str]:
        return commonest(self.whole)


def fewest_for_characters(texts: int) -> int:
    """With very few texts there is nothing else to learn from."""
    return 1 if texts < HANDFUL else FEWEST_TEXTS


def commonest(counts: Counter[str], fewest: float = FEWEST_TEXTS) -> list[str]:
    """Ties go by spelling, so that the order of the rows cannot show."""
    kept = sorted(token for token, count in counts.items() if count >= fewest)
    return sorted(kept, key=counts.__getitem__, reverse=True)


def count_words(texts: pa.ChunkedArray, rows: Rows, cutting: Cutting) -> WordCounts:
    """Counts the given rows, none a copy of another, or an even sample if they are very many."""
    step = math.ceil(texts.nbytes * len(rows) / len(texts) / COUNTED_BYTES)
    words: Counter[str] = Counter()
    characters: Counter[str] = Counter()
    texts_with: dict[str, list[int]] = defaultdict(list)
    runs: dict[int, list[pa.Table]] = defaultdict(list)
    seen = 0
    for part in map(_without_secrets, rows_by_chunk(texts, rows[:: max(step, 1)])):
        cut = cut_words(part, alphabet_of(cutting))
        for word, count, having in _listed(_texts_with(cut.strings(), _rows(cut) + seen)):
            if not _CODE.match(word):
                words[word] += count
                texts_with[word] += having[: FEWEST_TEXTS - len(texts_with[word])]
        single = cut_words(part, alphabet_of(CUTTINGS[Tokenization.CHARACTERS]))
        for character, count, _ in _listed(_texts_with(single.strings(), _rows(single))):
            characters[character] += count
        for size, found in enumerate(_runs(cut, cutting), 2):
            runs[size].append(_texts_with(*found).drop_columns("first"))
        seen += len(part)
    return WordCounts(seen, words, characters, _useful_runs(runs), texts_with)


def _without_secrets(texts: pa.StringArray) -> pa.StringArray:
    plain = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKC"), _ADDRESSES, " ")
    worded = pc.replace_substring_regex(plain, _LONG_NUMBER, " ")
    if 2 * worded.nbytes > plain.nbytes:
        return worded
    # Texts that are nothing but numbers have them for words, as event codes do.
    return pc.if_else(pc.match_substring_regex(plain, r"\pL"), worded, plain)


def _rows(words: Words) -> Rows:
    return np.arange(len(words.row_ends)).repeat(np.diff(words.row_ends, prepend=0))


def _texts_with(tokens: pa.StringArray, rows: Rows) -> pa.Table:
    """Each different token, how many rows have it, and the first few of those."""
    pairs = pa.table({"token": tokens, "row": rows})
    distinct = pairs.group_by(["token", "row"], use_threads=False).aggregate([])
    grouped = distinct.group_by("token", use_threads=False).aggregate([("row", "list")])
    sizes, first = pc.list_value_length(grouped[1]), pc.list_slice(grouped[1], 0, FEWEST_TEXTS)
    return pa.table({"token": grouped[0], "texts": sizes, "first": first})


def _listed(table: pa.Table) -> Iterator[tuple[str, int, list[int]]]:
    return zip(*table.to_pydict().values(), strict=True)


def _runs(words: Words, cutting: Cutting) -> Iterator[tuple[pa.StringArray, Rows]]:
    """For each length: every run of so many unspaced characters, and its row."""
    strings, rows = words.strings(), _rows(words)
    is_unspaced = words.roles == Role.UNSPACED
    goes_on = np.append(is_unspaced[1:] & (rows[1:] == rows[:-1]), False)
    lasts = np.flatnonzero(is_unspaced)
    runs = strings.take(lasts)
    for _ in range(1, cutting.longest_run):
        runs, lasts = runs.filter(goes_on[lasts]), lasts[goes_on[lasts]] + 1
        runs = pc.binary_join_element_wise(runs, strings.take(lasts), "")
        yield runs, rows[lasts]


def _useful_runs(parts: dict[int, list[pa.Table]]) -> Counter[str]:
    """Three Thai letters or kana recur as words do. Three Chinese characters seldom do."""
    useful: Counter[str] = Counter()
    for size, tables in parts.items():
        sums = pa.concat_tables(tables).group_by("token").aggregate([("texts", "sum")])
        counts = sums[1].to_numpy()
        is_common = counts >= FEWEST_TEXTS
        if size == 2 or counts[is_common].sum() >= LEAST_RECURRING * counts.sum():
            useful.update(dict(zip(*sums.filter(is_common).to_pydict().values(), strict=True)))
    return useful
