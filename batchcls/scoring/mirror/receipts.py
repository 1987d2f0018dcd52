"""The receipt in each output's Parquet footer, which commits with the rows it speaks for."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from batchcls.model.trust.drift import Baseline
from batchcls.model.trust.tally import Tally
from batchcls.storage.listing import StoredFile
from batchcls.storage.location import Location
from batchcls.stored import StoredFormat

RECEIPT_KEY = "batchcls.receipt"
USUAL_FOOTER_BYTES = 1 << 16


@dataclass(frozen=True)
class Receipt:
    input: str
    input_size: int
    input_version: str
    output: str  # The file's own name: a copy that someone made under another is theirs.
    model_id: str
    options: dict[str, Any]
    generation: int  # How often the partition had been rewritten; see orphans.py.
    empty_rows: int
    bad_rows: int
    tally: Tally
    baseline: Baseline  # Without its label mix, which is long and never an alarm.
    input_revision: str | None = None
    filtered_rows: int = 0

    def describes(self, path: str, file: StoredFile) -> bool:
        """Whether the input was `file`, at `path`, with the size and version that it has now."""
        return (self.input, self.input_size, self.input_version) == (path, file.size, file.version)

    def is_current(self, path: str, file: StoredFile) -> bool:
        """Whether it cannot have been replaced since, as far as this receipt can tell."""
        return self.describes(path, file) and self.input_revision in (None, file.revision)

    def to_footer(self) -> dict[str, str]:
        return {RECEIPT_KEY: json.dumps({"version": RECEIPT.version} | vars(self), default=vars)}


RECEIPT = StoredFormat(Receipt)


def read_receipt(output: Location) -> Receipt | None:
    """None unless batchcls wrote `output`. Raises OSError or LaterVersion."""
    if output.is_local and not Path(output.path).is_file():  # Opening a pipe would hang.
        return None
    tail = _read_tail(output)
    try:
        footer = pq.read_metadata(pa.BufferReader(tail))
        stored = json.loads((footer.metadata or {})[RECEIPT_KEY.encode()])
        receipt = RECEIPT.load(stored, stored["version"])
    except (KeyError, OSError, TypeError, ValueError):
        return None
    # Other tools pass a footer on to whatever they derive from the file.
    is_original = receipt.output == output.name and receipt.tally.rows == footer.num_rows
    return receipt if is_original else None


def read_schema(output: Location) -> pa.Schema:
    return pq.read_schema(pa.BufferReader(_read_tail(output)))


def _read_tail(output: Location) -> bytes:
    """Apart from parsing, where Arrow raises OSError too: a damaged file is not a lost request."""
    with output.fs.open_input_file(output.path) as file:
        size = file.size()
        tail: bytes = file.read_at(min(size, USUAL_FOOTER_BYTES), max(size - USUAL_FOOTER_BYTES, 0))
        needed = int.from_bytes(tail[-8:-4], "little") + 8
        if tail.endswith(b"PAR1") and len(tail) < needed <= size:
            tail = file.read_at(needed, size - needed)
        return tail
