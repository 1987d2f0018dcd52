"""The hidden file beside an output that holds the rows which were set aside."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from batchcls.storage.location import Location
from batchcls.storage.publishing import LONGEST_NAME, name_digest, publishing, remove
from batchcls.tables.formats.base import BadRow


def bad_rows_file(output: Location) -> Location:
    name = f".{output.name}.bad-rows.jsonl"
    if len(name.encode()) > LONGEST_NAME:
        name = f".{output.name[:40]}-{name_digest(output.name)}.bad-rows.jsonl"
    return output.parent / name


def publish_bad_rows(output: Location, rows: Sequence[BadRow]) -> None:
    if not rows:
        remove(bad_rows_file(output))
        return
    with publishing(bad_rows_file(output)) as path, path.open("w") as file:
        file.writelines(json.dumps(asdict(row)) + "\n" for row in rows)
