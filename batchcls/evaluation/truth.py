"""A column of labels as a matrix."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from batchcls.tables.label_column import WHOLE


def is_multi_label(labels: pa.Array) -> bool:
    return bool(pa.types.is_list(labels.type))


def distinct_labels(labels: pa.Array) -> pa.Array:
    return pc.unique(labels.flatten() if is_multi_label(labels) else labels).sort()


def label_names(labels: pa.Array) -> list[str]:
    """Labels are matched as text, so that the 7 of a CSV file is the 7 of a Parquet file."""
    return list(distinct_labels(labels).cast(pa.string()).to_pylist())


def truth_matrix(labels: pa.Array, known: Sequence[str]) -> tuple[sparse.csr_array, list[str]]:
    """`[rows, labels]` of booleans, and the columns' names: the known, then any others."""
    given = label_names(labels)
    by_value = {_value(name): name for name in known}
    respelt = {name: by_value.get(_value(name), name) for name in set(given) - set(known)}
    meant = [respelt.get(name, name) for name in given]
    names = list(dict.fromkeys([*known, *meant]))
    if is_multi_label(labels):
        rows, values = pc.list_parent_indices(labels).to_numpy(), labels.flatten()
    else:
        rows, values = np.arange(len(labels)), labels
    values = _strings(meant).take(pc.index_in(values.cast(pa.string()), _strings(given)))
    columns = pc.index_in(values, _strings(names)).to_numpy()
    shape = (len(labels), len(names))
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape), names


def _value(name: str) -> str:
    """pandas writes the integer 7 as `7.0` when a row has none, and true as `True`."""
    if name.lower() in ("true", "false"):
        return name.lower()
    return re.sub(WHOLE, r"\1", name)


def _strings(names: list[str]) -> pa.Array:
    return pa.array(names, pa.string())
