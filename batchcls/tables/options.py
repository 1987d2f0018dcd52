"""How a caller wants files read."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from batchcls.options import SWITCH, Options, Values, one_of, option, several, text, whole

INPUT = "Reading the input"
TEXT_COLUMNS = "The text's column. Repeat it to join several."
LABEL_COLUMN = "The label's column. Repeat it for a 0/1 column of each label."
LABEL_SEPARATOR = "What stands between several labels in a cell."


class Format(StrEnum):
    PARQUET = "parquet"
    CSV = "csv"
    TSV = "tsv"
    RAW_TSV = "raw-tsv"
    JSONL = "jsonl"
    EXCEL = "excel"
    LINES = "lines"
    LABEL_TAB_TEXT = "label-tab-text"
    FASTTEXT = "fasttext"
    CLASS_FILES = "class-files"
    CLASS_FOLDERS = "class-folders"


def _text_encoding(name: str) -> str:
    "".encode(name)  # Unlike the look-up, this refuses codecs such as base64.
    return codecs.lookup(name).name


def _one_or_several(given: Any) -> str | tuple[str, ...]:
    names = several(text("NAME"), 1).clean(given)
    return str(names[0]) if len(names) == 1 else tuple(dict.fromkeys(names))


def _conditions(given: Any) -> tuple[str, ...]:
    if isinstance(given, Mapping):
        anything = several(Values("", "", str, lambda value: "" if value is None else str(value)))
        listed = ((name, anything.clean(values)) for name, values in given.items())
        given = [f"{name}={value}" for name, values in listed for value in values]
    conditions = several(text("")).clean(given)
    if not all("=" in condition[1:] for condition in conditions):
        raise ValueError
    return tuple(sorted(set(conditions)))


LABEL_NAMES = replace(several(text("NAME"), 1), clean=_one_or_several)
SEPARATOR = Values("a string such as a comma", "TEXT", str, str.__str__)


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    format: Format | None = option(
        one_of(Format), f"The layout, if not the extension's: {', '.join(Format)}.", INPUT
    )
    encoding: str = option(
        Values("a text encoding such as utf-8, gbk, utf-16 or cp1252", "NAME", str, _text_encoding),
        "Of text files: gbk, utf-16, cp1252, ...",
        INPUT,
        "utf-8",
    )
    header: bool = option(
        SWITCH, "The first row of a CSV file or sheet names the columns.", INPUT, True
    )
    sheet: str | None = option(text("NAME"), "Of a workbook that has several.", INPUT)
    where: tuple[str, ...] = option(
        Values("COLUMN=VALUE", "COLUMN=VALUE", str, _conditions, is_repeatable=True),
        "Take only these rows. Repeatable.",
        INPUT,
        (),
    )
    max_bad_rows: int = option(whole(0), "Set up to N malformed rows of a file aside.", INPUT, 0)
