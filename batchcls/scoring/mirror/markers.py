"""`_SUCCESS`: every input in and below this folder has its output, and nothing is half done."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import groupby

from batchcls.scoring.mirror.paths import Mirror
from batchcls.scoring.mirror.survey import is_mirror
from batchcls.storage.commits import SUCCESS
from batchcls.storage.folders import folder_of, join, look_up, map_requests, with_folders_above
from batchcls.storage.location import Location
from batchcls.storage.publishing import publish, remove


class Markers:
    """A run on a single file writes none."""

    def __init__(self, mirror: Mirror, marked_folders: set[str]) -> None:
        self._mirror = mirror
        self._present = set(marked_folders)
        self._is_part_withdrawn = False

    def withdraw(self, folders: Iterable[str]) -> None:
        """Remove the markers in and above `folders`, from the top down."""
        listing = self._mirror.listing
        affected = with_folders_above(folders)
        if affected:
            self.withdraw_enclosing()
        self._by_level(remove, (f for f in affected if f in self._present or not listing.covers(f)))
        self._present -= affected

    def withdraw_enclosing(self) -> None:
        """The output may be a part of a larger mirror, whose markers then cease to be true."""
        if self._is_part_withdrawn:
            return
        self._is_part_withdrawn = True
        folders = (self._mirror.single_file or self._mirror.root).folders_above()
        are_ours = map_requests(self._mirror.root, _is_marked_mirror, folders)
        for folder, is_ours in reversed(list(zip(folders, are_ours, strict=True))):
            if is_ours:
                remove(folder / SUCCESS)

    def restore(self, incomplete: Iterable[str]) -> None:
        """From the bottom up, mark each folder that the run saw whole and left complete."""
        listing = self._mirror.listing
        doubtful = with_folders_above([*incomplete, *map(folder_of, listing.left_out)])
        missing = with_folders_above(self._mirror.folders) - doubtful - self._present
        self._by_level(_touch, filter(listing.covers, missing), deepest_first=True)

    def _by_level(
        self, act: Callable[[Location], None], folders: Iterable[str], deepest_first: bool = False
    ) -> None:
        if self._mirror.listing.is_single_file:
            return
        root = self._mirror.root
        markers = sorted((join(f, SUCCESS) for f in folders), key=_depth, reverse=deepest_first)
        for _, level in groupby(markers, _depth):
            map_requests(root, act, [root / marker for marker in level])


def _is_marked_mirror(folder: Location) -> bool:
    """A marker does not say who wrote it, but the files under it do."""
    with suppress(OSError):  # Access often ends at the output's own prefix.
        return look_up(folder, SUCCESS) is not None and is_mirror(folder)
    return False


def _depth(relative: str) -> int:
    return relative.count("/")


def _touch(marker: Location) -> None:
    publish(marker, b"")
