"""A column of labels as a matrix."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse


def is_multi_label(labels: pa.Array) -> bool:
    return bool(pa.types.is_list(labels.type))


def distinct_labels(labels: pa.Array) -> pa.Array:
    return pc.unique(labels.flatten() if is_multi_label(labels) else labels).sort()


def label_names(labels: pa.Array) -> list[str]:
    """Labels are matched as text, so that the 7 of a CSV file is the 7 of a Parquet file."""
    return list(distinct_labels(labels).cast(pa.string()).to_pylist())


def truth_matrix(labels: pa.Array, known: Sequence[str]) -> tuple[sparse.csr_array, list[str]]:
    """`[rows, labels]` of booleans, and the columns' names: the known, then any others."""
    names = list(dict.fromkeys([*known, *label_names(labels)]))
    if is_multi_label(labels):
        rows, values = pc.list_parent_indices(labels).to_numpy(), labels.flatten()
    else:
        rows, values = np.arange(len(labels)), labels
    columns = pc.index_in(values.cast(pa.string()), pa.array(names, pa.string())).to_numpy()
    shape = (len(labels), len(names))
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape), names
