"""Which tokens show that the model knows something about a text.

Any string can be spelt in pieces, so that a text has tokens proves nothing. It takes a token that
random letters would hardly hit, or short words that outnumber the fragments round them.
"""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence, Set
from dataclasses import replace

import numpy as np

from batchcls.errors import InputError
from batchcls.model.text.lexicon import Evidence, Kind, Lexicon, digits, numbers
from batchcls.model.text.tokens import Tokens
from batchcls.options import spelt
from batchcls.training.text.counting import FEWEST_TEXTS, fewest_for_characters

log = logging.getLogger(__name__)

NONE, AGAINST, WEAK, STRONG = range(4)
WORTH = [0, -1, 1, 50]
LETTERS = 26
UNLIKELY = 0.004  # The share of all strings of one length that count: the commonest words.
FIRST_SYLLABIC = "\u0900"  # From here on, scripts say more with a character.
USUAL_STRAYS, MOST_STRAYS = 0.02, 0.1  # Shares of the training rows that have no evidence.
ROWS_JUDGED = 20_000
# With these alone, a text is a date.
_CALENDAR = re.compile(
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    "|(nov|dec)(ember)?|(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?"
    "|am|pm|utc|gmt|\\d+(st|nd|rd|th)"
)


def kind_of(text: str, continues: bool, alphabet: Set[str]) -> Kind:
    """A borrowed vocabulary has whole scripts that training never saw: those stay unknown."""
    letters = set(filter(str.isalpha, text))
    if letters and letters.isdisjoint(alphabet):
        return Kind.UNKNOWN
    if letters and not continues:
        return Kind.WORD
    return Kind.FRAGMENT if continues or any(map(str.isdigit, text)) else Kind.MARK


def weigh_tokens(
    tokens: Sequence[tuple[str, bool]], kinds: Sequence[Kind], counts: Counter[str]
) -> Evidence:
    """Each token is its text, and whether it continues a word."""
    by_length = defaultdict(list)
    for text, _ in sorted(dict.fromkeys(tokens), key=lambda token: -counts[token[0]]):
        by_length[sum(map(str.isalpha, text))].append(text)
    unlikely = {
        text
        for letters, texts in by_length.items()
        for text in texts[: int(UNLIKELY * LETTERS ** min(letters, 9))]
        if letters > 2
    }

    def grade(text: str, continues: bool, kind: Kind) -> int:
        if kind == Kind.UNKNOWN:
            return AGAINST
        letters = sum(map(str.isalpha, text))
        if not letters or (not continues and _CALENDAR.fullmatch(text)):
            return STRONG if any(map(_is_picture, text)) else NONE
        is_part = continues and letters < 5  # A short ending can be met anywhere in a word.
        if (text in unlikely and not is_part) or (max(text) >= FIRST_SYLLABIC and not continues):
            return STRONG
        return AGAINST if continues else WEAK if letters > 1 else NONE

    grades = [grade(*token, kind) for token, kind in zip(tokens, kinds, strict=True)]
    return Evidence(digits(grades), WORTH, least=1)


def _is_picture(character: str) -> bool:
    return unicodedata.category(character) == "So" and character != "\ufffd"


def widened(lexicon: Lexicon, training: Tokens) -> Lexicon:
    """Where the labelled rows themselves have only letters to show, or only codes, those count."""
    grades, kinds = numbers(lexicon.evidence.grades), numbers(lexicon.kinds)
    sample = training[:: len(training) // ROWS_JUDGED + 1]

    def strays() -> Tokens:
        worth = np.array(WORTH)[grades[sample.flat()]]
        return sample[np.add.reduceat(worth, sample.lengths.cumsum() - sample.lengths) < 1]

    is_known = kinds != Kind.UNKNOWN
    for is_eligible in (is_known & ((kinds == Kind.WORD) | (grades == AGAINST)), is_known):
        if len(rows := strays()) > USUAL_STRAYS * len(sample):
            counts = np.bincount(rows.flat(), minlength=len(grades))
            is_usual = counts >= fewest_for_characters(len(sample))
            grades[is_usual & is_eligible & (grades < WEAK)] = WEAK
    _warn_of_strays(len(strays()) / len(sample))
    return replace(lexicon, evidence=replace(lexicon.evidence, grades=digits(grades)))


def _warn_of_strays(share: float) -> None:
    message = (
        f"The model knows no word in {share:.0%} of its own training rows, and labels no such row: "
        f"it keeps only words that {FEWEST_TEXTS} different texts have. Add rows, or give the "
        f"words with {spelt('vocab')}."
    )
    if share == 1:
        raise InputError(message)
    if share > MOST_STRAYS:
        log.warning("%s", message)
