"""Declaring an option once, for the command line, Python, Spark and settings files alike.

An option is a field of an `Options` class. Every function that takes that class accepts it as a
keyword, and every command that takes the class gets a flag for it. Nothing heavy is imported here
or where options are declared, so that `--help` stays quick.
"""

import difflib
import os
import shlex
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any, Self

from batchcls.errors import UsageError

# A flag that is repeated names one item, where its keyword takes them all.
_SINGULARS = {
    "text_columns": "text_column",
    "partitions": "partition",
    "filter_widths": "filter_width",
}
_is_command_line = False


def spell_as_flags() -> None:
    """Say that this process is the command, so that messages name flags and not keywords."""
    global _is_command_line
    _is_command_line = True


def flag(name: str) -> str:
    return "--" + _SINGULARS.get(name, name).replace("_", "-")


def spelt(name: str, value: object = None) -> str:
    """An option as the caller would write it: `--orphans keep`, or `orphans='keep'`."""
    if _is_command_line:
        if value is False:
            return flag(f"no_{name}")
        return (
            flag(name)
            if value is None or value is True
            else f"{flag(name)} {shlex.quote(str(value))}"
        )
    if value is None:
        return f"`{name}`"
    return f"`{name}={str(value) if isinstance(value, str) else value!r}`"


@dataclass(frozen=True)
class Values:
    """What an option takes. `clean` gives a value its one spelling, or raises ValueError."""

    wanted: str
    metavar: str
    item_type: type
    clean: Callable[[Any], Any]
    is_repeatable: bool = False

    def checked(self, value: Any, name: str) -> Any:
        value = _plain(value)
        for item in value if isinstance(value, list | tuple) else [value]:
            require_utf8(item if isinstance(item, str) else "", name)
        with suppress(LookupError, TypeError, ValueError):
            return self.clean(value)
        raise UsageError(f"{name} is {value!r}. Pass {self.wanted}.")


def require_utf8(text: str, name: str) -> None:
    """Python keeps an argument's stray bytes as surrogates, which Arrow cannot take."""
    if text != text.encode(errors="replace").decode():
        raise UsageError(f"{name} {text!a} is not UTF-8. Rename what it names, or type it again.")


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's own."""
    return value.tolist() if hasattr(value, "tolist") else value


def _only(value: Any, holds: bool) -> Any:
    if not holds:
        raise ValueError
    return value


def whole(low: int, high: int | None = None) -> Values:
    def clean(value: Any) -> Any:
        return _only(value, type(value) is int and low <= value <= (high or value))

    span = f"{low} or more" if high is None else f"{low} to {high}"
    return Values(f"a whole number, {span}", "N", int, clean)


def number(low: float, high: float, metavar: str = "P") -> Values:
    def clean(value: Any) -> float:
        return float(_only(value, type(value) in (int, float) and low <= value <= high))

    return Values(f"a number, {low} to {high}", metavar, float, clean)


def one_of(choices: type[StrEnum]) -> Values:
    return Values(f"one of: {', '.join(choices)}", "NAME", str, lambda v: choices(str.lower(v)))


def text(metavar: str) -> Values:
    def clean(value: Any) -> str:
        # A DataFrame's columns may be numbered.
        is_name = isinstance(value, str | os.PathLike) or type(value) is int
        return str(_only(value, is_name and value != ""))

    return Values("a string that is not empty", metavar, str, clean)


def several(item: Values, fewest: int = 0) -> Values:
    def clean(value: Any) -> Any:
        is_many = isinstance(value, Iterable) and not isinstance(value, str)
        items = list(map(_plain, value)) if is_many else [value]
        return _only(tuple(map(item.clean, items)), len(items) >= fewest)

    wanted = f"{'at least one value' if fewest else 'values'}, each {item.wanted}"
    return Values(wanted, item.metavar, item.item_type, clean, is_repeatable=True)


SWITCH = Values("true or false", "", bool, lambda v: bool(_only(v, v in (True, False))))
COLUMNS = several(text("NAME"))


@dataclass(frozen=True)
class Option:
    values: Values
    help: str
    topic: str | None = None
    """Its heading in `--help`."""

    default: Any = None


def option(values: Values, help: str, topic: str | None = None, default: Any = None) -> Any:
    return field(default=default, metadata={Option: Option(values, help, topic, default)})


@dataclass(frozen=True, kw_only=True)
class Options:
    """Holds each value checked, and in one spelling. None stands for the default."""

    def __post_init__(self) -> None:
        for name, declared in self.declared().items():
            value = getattr(self, name)
            if value is None:
                object.__setattr__(self, name, declared.default)
            elif value is not declared.default:
                object.__setattr__(self, name, declared.values.checked(value, spelt(name)))

    @classmethod
    def declared(cls) -> dict[str, Option]:
        return {each.name: each.metadata[Option] for each in fields(cls)}

    @classmethod
    def among(cls, given: Mapping[str, Any]) -> Self:
        """From those of the keywords that are this class's own."""
        return cls(**{name: given[name] for name in cls.declared() if name in given})

    def changed(self) -> dict[str, Any]:
        """The options that are not at their defaults."""
        values = vars(self)
        return {n: values[n] for n, each in self.declared().items() if values[n] != each.default}


def refuse_unknown(given: Iterable[str], *groups: type[Options]) -> None:
    names = [name for group in groups for name in group.declared()]
    for name in given:
        if name not in names:
            alike = difflib.get_close_matches(name, names) or names
            raise UsageError(f"There is no option {name!r}. Try: {', '.join(alike)}.")
