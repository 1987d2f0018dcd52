"""The file that a person gets to work on."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from batchcls.storage.location import Location
from batchcls.tables.formats.base import BATCH_ROWS
from batchcls.tables.handout import handing_out
from batchcls.tables.label_column import lists_of_mask
from batchcls.tables.nesting import path_of, selected


def labels_of(mask: NDArray[np.bool_], labels: pa.Array, is_multi_label: bool) -> pa.Array:
    return lists_of_mask(mask, labels) if is_multi_label else labels.take(mask.argmax(1))


def _is_nested_too(table: pa.Table, name: str) -> bool:
    """Of two copies of a label, a person might correct the one that is not read."""
    others = table.drop_columns([name])
    if not path_of(others.schema, name):
        return False
    nested = [selected(batch, [name])[0] for batch in others.to_batches()]
    return bool(pa.chunked_array(nested).equals(table[name]))


def write_sheet(table: pa.Table, target: Location, overwrite: bool) -> None:
    if target.name.lower().endswith((".jsonl", ".parquet")):
        table = table.drop_columns([n for n in table.column_names if _is_nested_too(table, n)])
    with handing_out(target, table.schema, overwrite) as write:
        for batch in table.to_batches(BATCH_ROWS):
            write(batch)
