"""Telling a table from files, and loading it if its extra is installed."""

import os
from contextlib import suppress

from batchcls.errors import InputError
from batchcls.extras import require_extra
from batchcls.storage.folders import look_up
from batchcls.storage.lakehouse import DELTA_LOG, is_iceberg_name
from batchcls.storage.location import Location
from batchcls.tables.lakehouse.snapshot import Snapshot


def is_table(source: str | os.PathLike[str]) -> bool:
    return is_iceberg_name(source) or has_delta_log(Location.of(source))


def open_snapshot(source: str | os.PathLike[str]) -> Snapshot:
    """The latest version of the table."""
    snapshot: Snapshot | None
    if is_iceberg_name(source):
        require_extra("iceberg")
        from batchcls.tables.lakehouse.iceberg import TableName, load_iceberg

        snapshot = load_iceberg(name := TableName.of(str(source)))
        missing = f"{name} does not exist. Check its namespace and name."
    else:
        require_extra("delta")
        from batchcls.tables.lakehouse.delta import load_delta

        snapshot = load_delta(root := Location.of(source))
        missing = f"{root} has a {DELTA_LOG} without a commit. Run again once it is written."
    if snapshot is None:
        raise InputError(missing)
    return snapshot


def has_delta_log(root: Location) -> bool:
    with suppress(OSError):  # Listing it as files will fail too, and say why.
        return look_up(root, DELTA_LOG) is not None
    return False
