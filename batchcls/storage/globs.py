"""Glob patterns, matched one path component at a time so that listing can stop early."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from batchcls.storage.location import Location

WILDCARD = re.compile(r"[*?\[]")


@dataclass(frozen=True)
class Glob:
    """A pattern that matches a folder selects all that is in it. No parts select everything."""

    parts: tuple[str, ...] = ()

    def selects(self, relative: str, *, is_folder: bool) -> bool:
        """For a folder: whether anything in it might be selected."""
        return not self.parts or _matches(self.parts, relative.split("/"), is_folder)


def split_glob(location: Location) -> tuple[Location, Glob]:
    """The folder above the first wildcard, and the pattern below it."""
    parts: list[str] = []
    # A folder that really has brackets in its name is not a pattern.
    while WILDCARD.search(location.path) and location.kind() == "missing":
        if location.parent == location:
            break
        parts.insert(0, location.name)
        location = location.parent
    return location, Glob(tuple(parts))


def _matches(parts: tuple[str, ...], names: list[str], is_folder: bool) -> bool:
    if not parts:
        return True
    if not names:
        return is_folder
    if parts[0] == "**":
        return _matches(parts[1:], names, is_folder) or _matches(parts, names[1:], is_folder)
    return fnmatchcase(names[0], parts[0]) and _matches(parts[1:], names[1:], is_folder)
