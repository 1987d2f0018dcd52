"""What a labelled table holds: for each file of its source, how it was scored and into which files.

A ledger is a file beside the table's own, written before the commit that names it. So it commits
with the rows, and outlasts the table's history.
"""

import gzip
import hashlib
import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from batchcls.errors import OutputError
from batchcls.storage.location import Location
from batchcls.storage.publishing import output_errors, publish
from batchcls.stored import LaterVersion, StoredFormat

FOLDER = "_batchcls"  # Vacuums pass over a name that starts with an underscore.


@dataclass(frozen=True)
class Labelling:
    model_id: str
    options: dict[str, Any]

    @property
    def key(self) -> str:
        return digest([self.model_id, json.dumps(self.options, sort_keys=True)])[:8]


@dataclass(frozen=True)
class Entry:
    labelling: str
    partition: str | None
    rows: int
    outputs: dict[str, str]
    """The name of each file that its rows were written to, and that file's partition."""

    rows_without_evidence: int = 0


@dataclass(frozen=True)
class Ledger:
    source: str = ""
    source_id: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    """The origin of each of the source's columns."""

    output_ids: dict[str, int | None] = field(default_factory=dict)
    """The table's own columns, with their ids if they have any."""

    labellings: dict[str, Labelling] = field(default_factory=dict)
    entries: dict[str, Entry] = field(default_factory=dict)
    partitions: dict[str, str] = field(default_factory=dict)
    """Those that are known to hold just their entries' rows, with a digest of their files."""


LEDGER = StoredFormat(Ledger)


def digest(parts: Iterable[object]) -> str:
    return hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=12).hexdigest()


def ledger_file(table: Location, number: int) -> Location:
    return table / f"{FOLDER}/{number}.json.gz"


def write_ledger(ledger: Ledger, file: Location) -> None:
    content = json.dumps({"version": LEDGER.version} | vars(ledger), default=vars)
    publish(file, gzip.compress(content.encode(), compresslevel=1))


def read_ledger(file: Location, overwrite: bool) -> Ledger:
    """An empty one if it is lost or damaged, which costs only the scoring of every row again."""
    with output_errors(file, "read"):
        try:
            stored = json.loads(gzip.decompress(file.read_bytes()))
            return LEDGER.load(stored, stored["version"])
        except LaterVersion as error:
            if not overwrite:
                raise OutputError(f"{file} {error}") from None
        except (FileNotFoundError, gzip.BadGzipFile, zlib.error, EOFError, KeyError, ValueError):
            pass
    return Ledger()
