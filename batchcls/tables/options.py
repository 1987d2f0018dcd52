"""How a caller wants files read. Imports nothing heavy, so that `--help` stays quick."""

import codecs
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from batchcls.errors import UsageError

Names = str | Iterable[str] | None


def as_names(given: Names) -> tuple[str, ...]:
    """A lone name is one name, not its letters."""
    return (given,) if isinstance(given, str) else tuple(given or ())


class Format(StrEnum):
    PARQUET = "parquet"
    CSV = "csv"
    TSV = "tsv"
    RAW_TSV = "raw-tsv"
    JSONL = "jsonl"
    LINES = "lines"
    LABEL_TAB_TEXT = "label-tab-text"
    FASTTEXT = "fasttext"
    CLASS_FILES = "class-files"


@dataclass(frozen=True)
class ReadOptions:
    """Values are kept in one spelling (`UTF8` becomes `utf-8`), so equal options compare equal."""

    format: Format | str | None = None
    encoding: str = "utf-8"
    max_bad_rows: int = 0

    def __post_init__(self) -> None:
        if self.format is not None:
            object.__setattr__(self, "format", _known_format(self.format))
        object.__setattr__(self, "encoding", _known_encoding(self.encoding))
        if self.max_bad_rows < 0:
            raise UsageError(f"--max-bad-rows is {self.max_bad_rows}. Pass 0 or more.")


def _known_format(name: str) -> Format:
    try:
        return Format(name.lower())
    except ValueError:
        raise UsageError(f"--format is {name!r}. Pass one of: {', '.join(Format)}.") from None


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)  # Unlike the look-up, this refuses codecs such as base64.
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise UsageError(
            f"--encoding is {name!r}. Pass a text encoding such as utf-8, gbk, utf-16 or cp1252."
        ) from None
