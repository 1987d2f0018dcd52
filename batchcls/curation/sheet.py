"""The file that a person gets to work on."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from batchcls.storage.location import Location
from batchcls.tables.formats.base import BATCH_ROWS
from batchcls.tables.handout import handing_out
from batchcls.tables.label_column import lists_of_mask


def labels_of(mask: NDArray[np.bool_], labels: pa.Array, is_multi_label: bool) -> pa.Array:
    return lists_of_mask(mask, labels) if is_multi_label else labels.take(mask.argmax(1))


def write_sheet(table: pa.Table, target: Location, overwrite: bool) -> None:
    with handing_out(target, table.schema, overwrite) as write:
        for batch in table.to_batches(BATCH_ROWS):
            write(batch)
