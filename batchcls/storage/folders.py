"""What a folder holds, locally or in a store. Everything here raises OSError."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

import pyarrow.fs as pafs

from batchcls.parallel import ordered_map
from batchcls.storage.location import Location

Item = TypeVar("Item")
Result = TypeVar("Result")

REMOTE_REQUESTS = 16


class Entry(NamedTuple):
    relative: str
    is_folder: bool
    size: int
    modified_ns: int

    @property
    def name(self) -> str:
        return self.relative.rpartition("/")[2]

    @property
    def is_hidden(self) -> bool:
        return is_hidden(self.name)


def is_hidden(name: str) -> bool:
    """Hadoop's convention, and the placeholder objects that its S3 clients leave."""
    return name.startswith(("_", ".")) or name.endswith("_$folder$")


def join(folder: str, name: str) -> str:
    """Relative paths use slashes, and the root's is the empty string."""
    return f"{folder}/{name}" if folder else name


def folder_of(relative: str) -> str:
    return relative.rpartition("/")[0]


def folders_above(relative: str) -> list[str]:
    """Nearest first, ending with the root."""
    folders = []
    while relative:
        relative = folder_of(relative)
        folders.append(relative)
    return folders


def with_folders_above(folders: Iterable[str]) -> set[str]:
    return {each for folder in set(folders) for each in (folder, *folders_above(folder))}


def map_requests(
    place: Location, request: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """Apply `request` to each item, overlapping the waits if `place` is remote."""
    return list(ordered_map(request, items, 1 if place.is_local else REMOTE_REQUESTS))


def look_up(root: Location, relative: str) -> Entry | None:
    """One entry, without listing its neighbours."""
    info = root.fs.get_file_info((root / relative).path)
    return None if info.type == pafs.FileType.NotFound else _entry(relative, info)


def list_folder(root: Location, folder: str = "") -> list[Entry]:
    """The entries directly in `root / folder`; none if there is no such folder."""
    path = (root / folder).path
    try:
        if not root.is_local:
            infos = root.fs.get_file_info(pafs.FileSelector(path, allow_not_found=True))
            return [_entry(join(folder, info.base_name), info) for info in infos]
        with os.scandir(path) as children:
            found = list(children)
    except (FileNotFoundError, NotADirectoryError):
        return []
    # Arrow's own listing would drop a broken link in silence.
    return [_local_entry(join(folder, child.name), child) for child in found]


def walk(root: Location, folders: Iterable[str], enter: Callable[[str], bool]) -> Iterator[Entry]:
    """Every entry under `folders`, going into the visible subfolders that `enter` accepts."""
    level = list(folders)
    while level:
        listed = map_requests(root, lambda folder: list_folder(root, folder), level)
        entries = [entry for children in listed for entry in children]
        yield from entries
        level = [
            e.relative for e in entries if e.is_folder and not e.is_hidden and enter(e.relative)
        ]


def _entry(relative: str, info: pafs.FileInfo) -> Entry:
    return Entry(relative, info.type == pafs.FileType.Directory, info.size or 0, info.mtime_ns or 0)


def _local_entry(relative: str, child: os.DirEntry[str]) -> Entry:
    try:
        status = child.stat()
    except FileNotFoundError:  # A broken link, or gone just now: whoever opens it will say so.
        return Entry(relative, False, 0, 0)
    return Entry(relative, stat.S_ISDIR(status.st_mode), status.st_size, status.st_mtime_ns)
