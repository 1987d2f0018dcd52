"""Recognising a Delta, Iceberg, Hudi or Hive ACID table, whose files are not its rows."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from batchcls.errors import InputError
from batchcls.storage.folders import Entry, folder_of, list_folder, look_up, map_requests
from batchcls.storage.location import Location

DELTA_LOG = "_delta_log"
LOG_FOLDERS = {DELTA_LOG: "a Delta", ".hoodie": "a Hudi"}
REMEDIES = {
    "a Delta": "Name that folder itself, and choose rows by partition or by condition.",
    "an Iceberg": "Name it through its catalogue, as iceberg://CATALOG/namespace.table.",
}
ICEBERG_FOLDER = "metadata"
ICEBERG_FILE = re.compile(r"v?\d.*\.metadata\.json(\.gz)?")
ACID_FOLDER = re.compile(r"(base|(delete_)?delta_\d{7,})_\d{7}(_\w+)?")


def is_iceberg_name(given: str | os.PathLike[str]) -> bool:
    return isinstance(given, str) and given.lower().startswith("iceberg://")


def refuse_tables_among(root: Location, entries: Iterable[Entry]) -> None:
    """Raise InputError if one of the entries under `root` is a table's log."""
    for entry in entries:
        if not entry.is_folder:
            continue
        kind = LOG_FOLDERS.get(entry.name)
        if entry.name == ICEBERG_FOLDER and any(
            ICEBERG_FILE.fullmatch(child.name) for child in list_folder(root, entry.relative)
        ):
            kind = "an Iceberg"
        if ACID_FOLDER.fullmatch(entry.name):
            kind = "a Hive ACID"
        if kind:
            raise InputError(
                f"{root / folder_of(entry.relative)} is {kind} table: read as plain files, it "
                "would give deleted and duplicate rows. "
                + REMEDIES.get(kind, "Read it with Spark and batchcls.spark.")
            )


def refuse_tables_above(locations: Iterable[Location]) -> None:
    """Raise InputError if one of `locations` lies inside a table."""
    folders: dict[Location, None] = {}
    for given in locations:
        location = Location.of(given.canonical()) if given.is_local else given
        while location.parent != location:
            if ACID_FOLDER.fullmatch(location.name):
                refuse_tables_among(location.parent, [Entry(location.name, True, 0, 0)])
            location = location.parent
            folders[location] = None
    probes = [(folder, name) for folder in folders for name in (*LOG_FOLDERS, ICEBERG_FOLDER)]
    if probes:
        map_requests(probes[0][0], lambda probe: _refuse_log(*probe), probes)


def _refuse_log(folder: Location, name: str) -> None:
    with suppress(OSError):  # Access often ends at the input's own prefix.
        if entry := look_up(folder, name):
            refuse_tables_among(folder, [entry])
