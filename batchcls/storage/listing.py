"""The files that a path, folder, glob or URI stands for."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from batchcls.errors import InputError, UsageError
from batchcls.options import spelt
from batchcls.storage.commits import committed, refuse_staged, signs_above
from batchcls.storage.folders import (
    Entry,
    folder_of,
    folders_above,
    is_hidden,
    look_up,
    map_requests,
    walk,
    without_aliases,
)
from batchcls.storage.globs import Glob, split_glob
from batchcls.storage.lakehouse import refuse_tables_above, refuse_tables_among
from batchcls.storage.location import Location


@dataclass(frozen=True, slots=True)
class StoredFile:
    """`version` is the ETag on S3, whose times are whole seconds, and the time elsewhere.

    `revision` tells apart what has the same size and version: see `_revision`.
    """

    location: Location
    relative: str
    size: int
    version: str
    revision: str
    modified_ns: int

    def has_changed(self) -> bool:
        """Whether the file differs by now from what was listed. Raises OSError."""
        try:
            if self.location.is_s3:
                return _tag(self.location) != self.version
            now = look_up(self.location, "")
            return (
                now is None or _stored(self.location, now._replace(relative=self.relative)) != self
            )
        except FileNotFoundError:
            return True


@dataclass(frozen=True)
class Listing:
    """Every path here is relative to `root`: the folder itself, or the one above a file or glob."""

    root: Location
    files: list[StoredFile]
    is_single_file: bool = False
    prefixes: tuple[str, ...] = ("",)  # The folders that were listed.
    folders: frozenset[str] = frozenset()  # Those and all in them, with files or without.
    hidden: dict[str, Entry] = field(default_factory=dict)
    signs: list[Location] = field(default_factory=list)  # What is hidden here, and above.
    glob: Glob = field(default_factory=Glob)
    left_out: frozenset[str] = frozenset()  # Files and folders that the glob did not select.

    def covers(self, folder: str) -> bool:
        """Whether `folder` is in or below one of the prefixes."""
        return any(each in self.prefixes for each in (folder, *folders_above(folder)))

    def would_hold(self, place: Location, *, is_folder: bool = False) -> bool:
        """Whether a listing like this one could take in what is written there."""
        root, path = PurePosixPath(self.root.canonical()), PurePosixPath(place.canonical())
        return path.is_relative_to(root) and self.glob.selects(
            str(path.relative_to(root)), is_folder=is_folder
        )


def find_files(source: str | os.PathLike[str], partitions: Iterable[str] = ()) -> Listing:
    """List `source`, or only its `partitions`, in order of path. Finding nothing is an error."""
    location = Location.of(source)
    prefixes = _prefixes(partitions)
    try:
        root, glob = split_glob(location)
        refuse_staged(root)
        found = look_up(root, "")
        if found is None:
            raise InputError(f"{location} does not exist. Check the path.")
        if found.is_folder:
            listing = _list_folders(root, glob, prefixes)
        elif prefixes != ("",):
            raise UsageError(
                f"{spelt('partitions')} needs a folder, but {location} is a file. Drop it."
            )
        elif root.is_local and not Path(root.path).is_file():
            raise InputError(f"{location} is a device or a pipe. Save its rows in a file first.")
        else:
            refuse_tables_above([root])
            files = [] if glob.parts else [_stored(root, found._replace(relative=root.name))]
            signs = list(signs_above(root, root, is_folder=False))
            listing = Listing(root.parent, files, is_single_file=True, signs=signs)
    except OSError as error:
        raise InputError(
            f"Cannot list {location}: {error}. Check the path, access and the store."
        ) from error
    _require_files(location, listing)
    return listing


def _prefixes(partitions: Iterable[str]) -> tuple[str, ...]:
    """Sorted, and without those that another one contains."""
    prefixes = set()
    for partition in partitions:
        prefix = partition.removeprefix("./").rstrip("/")
        if any(not name or is_hidden(name) for name in prefix.split("/")):
            raise UsageError(
                f"{spelt('partitions')} {partition!r} is not a visible folder inside the input. "
                "Pass a relative path such as dt=2027-01-01."
            )
        prefixes.add(prefix)
    return tuple(sorted(p for p in prefixes if prefixes.isdisjoint(folders_above(p)))) or ("",)


def _list_folders(root: Location, glob: Glob, prefixes: tuple[str, ...]) -> Listing:
    for prefix in filter(None, prefixes):
        _refuse_alias(root, prefix)
    refuse_tables_above(root / prefix for prefix in prefixes)
    entries = sorted(walk(root, prefixes, lambda folder: glob.selects(folder, is_folder=True)))
    refuse_tables_among(root, entries)
    hidden, selected, left_out = {}, [], set()
    for entry in entries:
        if entry.is_hidden:
            hidden[entry.relative] = entry
        elif not glob.selects(entry.relative, is_folder=entry.is_folder):
            left_out.add(entry.relative)
        elif not entry.is_folder:
            selected.append(entry)
    signs = [root / relative for relative in hidden]
    for prefix in {folder_of(prefix): prefix for prefix in prefixes}.values():
        signs += signs_above(root / prefix, root, is_folder=True)
    selected = committed(root, without_aliases(root, selected), signs)
    return Listing(
        root,
        map_requests(root, lambda entry: _stored(root / entry.relative, entry), selected),
        prefixes=prefixes,
        folders=frozenset([*prefixes, *(entry.relative for entry in entries if entry.is_folder)]),
        hidden=hidden,
        signs=signs,
        glob=glob,
        left_out=frozenset(left_out),
    )


def _refuse_alias(root: Location, prefix: str) -> None:
    real = (root / prefix).canonical().removeprefix(f"{root.canonical()}/")
    if real != prefix and not any(not name or is_hidden(name) for name in real.split("/")):
        raise UsageError(
            f"{root / prefix} is a link to {real}, whose rows would be scored under both names. "
            f"Pass {spelt('partitions', real)}."
        )


def _stored(location: Location, entry: Entry) -> StoredFile:
    if entry.relative != entry.relative.encode(errors="replace").decode():
        raise InputError(f"The name of {location.shown!a} is not UTF-8. Rename it.")
    version = _tag(location) if location.is_s3 else str(entry.modified_ns)
    revision = _revision(location, entry)
    return StoredFile(location, entry.relative, entry.size, version, revision, entry.modified_ns)


def _revision(location: Location, entry: Entry) -> str:
    """A local file's time can be set back, and Azure's is in whole seconds."""
    if location.is_local:
        return str(entry.changed_ns)
    return _tag(location) if location.fs.type_name == "abfs" else ""


def _tag(location: Location) -> str:
    with location.fs.open_input_file(location.path) as file:
        return str(file.metadata()["ETag"].decode().strip('"'))


def _require_files(source: Location, listing: Listing) -> None:
    for prefix in listing.prefixes:
        if prefix and not any(file.relative.startswith(f"{prefix}/") for file in listing.files):
            raise InputError(
                f"{spelt('partitions', prefix)} matches no file in {source}. Pass a folder's "
                "whole name, or wait until it is written."
            )
    if not listing.files:
        raise InputError(
            f"{source} matches no file (hidden and uncommitted files are skipped). Check the path."
        )
