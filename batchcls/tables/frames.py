"""Rows that are already in memory: a pandas or polars DataFrame, or an Arrow table."""

from typing import Any

import pyarrow as pa

from batchcls.errors import InputError, UsageError


def frame_schema(frame: Any) -> pa.Schema:
    """The names alone, without types: a column that is not used need not be convertible."""
    # Lazy and Spark frames have columns too, but no shape: they hold no rows.
    if not (hasattr(type(frame), "shape") and hasattr(type(frame), "columns")):
        raise UsageError(
            f"The data is a {type(frame).__name__}. "
            "Pass a path, a pandas or polars DataFrame, or an Arrow table."
        )
    names = getattr(frame, "column_names", frame.columns)
    return pa.schema([(str(name), pa.null()) for name in names])


def frame_table(frame: Any, columns: list[str]) -> pa.Table:
    names = frame_schema(frame).names
    wanted = list(dict.fromkeys(columns))
    for name in wanted:
        if names.count(name) > 1:
            raise InputError(f"The data has several columns named {name!r}. Rename all but one.")
    if hasattr(frame, "fetchall"):
        return pa.table(frame).select(wanted)  # DuckDB's own select takes SQL.
    if not hasattr(frame, "iloc"):
        return pa.table(frame.select(wanted))
    return pa.table({name: _from_pandas(frame.iloc[:, names.index(name)]) for name in wanted})


def _from_pandas(series: Any) -> pa.Array:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(
            f"The data: column {series.name!r} cannot be used: {error}. "
            "Give all its values one type, for example with .astype('string')."
        ) from None
