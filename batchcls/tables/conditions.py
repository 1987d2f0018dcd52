"""Which rows `--where` takes."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from batchcls.errors import InputError
from batchcls.options import spelt
from batchcls.tables.arrays import from_numpy, string_array
from batchcls.tables.columns import TEXT_TYPES, as_text, decoded, resolve_columns
from batchcls.tables.nesting import is_list, relisted, selected, without_views


class Conditions:
    """A row must have one of the values given for each column. An empty one stands for none."""

    def __init__(self, given: Sequence[str], schema: pa.Schema, where: object, path: str = ""):
        values = _by_name(given)
        keys = dict(folder.split("=", 1) for folder in path.split("/")[:-1] if "=" in folder)
        in_path = [name for name in values if name in keys and name not in schema.names]
        for_path = {name: values.pop(name) for name in in_path}
        self._suits_path = all(unquote(keys[name]) in for_path[name] for name in for_path)
        self.columns = resolve_columns(schema, list(values), where, "where")
        self._values, self._where = list(values.values()), where

    def applied(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        if not (self._suits_path and self.columns):
            return batch if self._suits_path else batch[:0]
        columns = selected(batch, self.columns).columns
        is_wanted = reduce(pc.and_, map(self._has, self.columns, columns, self._values))
        return without_views(batch).filter(is_wanted)

    def _has(self, name: str, column: pa.Array, values: list[str]) -> pa.BooleanArray:
        column, wanted = decoded(column), string_array(values)
        if is_list(column.type):
            found = relisted(column, self._has(name, column.flatten(), values))
            before = np.cumulative_sum(
                np.from_dlpack(found.values.cast(pa.int32())), include_initial=True
            )
            offsets = np.from_dlpack(found.offsets).astype(np.intp)
            is_empty = (np.diff(offsets) == 0) & ("" in values)
            return from_numpy(np.diff(before.take(offsets)) + is_empty).cast(pa.bool_())
        if column.type in TEXT_TYPES:
            text = as_text(column, f"{self._where}: column {name!r}", "where")
            return pc.is_in(pc.utf8_trim_whitespace(text.fill_null(string_array([""])[0])), wanted)
        try:
            typed = string_array(list(filter(None, values))).cast(column.type)
            return pc.is_in(column, pa.concat_arrays([typed, pa.nulls("" in values, column.type)]))
        except pa.ArrowException:
            other = (
                "a field in it, as NAME.FIELD" if column.type.num_fields else "a value like its own"
            )
            raise InputError(
                f"{self._where}: column {name!r} holds {column.type}, which cannot equal "
                f"{' or '.join(values)}. Pass {spelt('where')} with {other}."
            ) from None


def excluding_folder(given: Sequence[str], path: str) -> str | None:
    """The `key=value` folder on the path whose value the conditions do not take, if any."""
    values = _by_name(given)
    folders = (folder.partition("=") for folder in path.split("/")[:-1] if "=" in folder)
    return next(
        (f"{k}={v}" for k, _, v in folders if unquote(v) not in values.get(k, [unquote(v)])), None
    )


def _by_name(given: Sequence[str]) -> dict[str, list[str]]:
    values = defaultdict(list)
    for name, _, value in (condition.partition("=") for condition in given):
        values[name.strip()].append(value.strip())
    return dict(values)
