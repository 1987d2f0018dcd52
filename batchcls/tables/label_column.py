"""A column of labels, reduced to strings, integers or booleans, or lists of them."""

import json
import logging
import re
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from batchcls.errors import InputError
from batchcls.options import spelt
from batchcls.tables.arrays import int32_array, string_array
from batchcls.tables.columns import TEXT_TYPES, as_text, decoded, is_blank
from batchcls.tables.nesting import is_list, relisted

log = logging.getLogger(__name__)

YES, NO = ["1", "1.0", "true", "yes", "y", "x"], ["0", "0.0", "false", "no", "n"]
WHOLE = r"^(-?\d+)\.0+$"  # pandas writes integers so as soon as one is missing.
_DEFUSED = r"^'([=+@-])"  # As our own CSV files keep a label from being run as a formula.
_ERRORS = ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"]  # A spreadsheet's.


@dataclass(frozen=True)
class LabelSource:
    column: str | Sequence[str]
    """Or several, which each hold a label, or say whether a row has the label of their name."""

    separator: str | None = None

    @property
    def columns(self) -> list[str]:
        return [self.column] if isinstance(self.column, str) else list(self.column)

    def labels(self, batch: pa.RecordBatch, where: object) -> pa.Array:
        """From its columns."""
        if batch.num_columns > 1:
            return _of_several_columns(batch, self.columns, where)
        what, values = f"{where}: column {batch.schema.names[0]!r}", decoded(batch[0])
        if self.separator and values.type in TEXT_TYPES:
            values = _split(_single_labels(values, what), re.escape(self.separator))
        return clean_labels(values, what)


def clean_labels(values: pa.Array, what: str) -> pa.Array:
    """Strings are trimmed. A blank or NaN label becomes null, or drops out of its list."""
    if not is_list(values.type):
        return _single_labels(values, what)
    items = _single_labels(values.flatten(), what)
    return _kept(relisted(values, items), items.is_valid())


def _kept(lists: pa.ListArray, is_kept: pa.BooleanArray) -> pa.ListArray:
    """Only these of its items."""
    before = np.cumulative_sum(np.from_dlpack(is_kept.cast(pa.int32())), include_initial=True)
    offsets = int32_array(before.take(np.asarray(lists.offsets)))
    return pa.ListArray.from_arrays(offsets, lists.values.filter(is_kept), mask=lists.is_null())


def _split(cells: pa.StringArray, separator: str, whole: Container[str] = ()) -> pa.ListArray:
    """At this pattern, but not those that are `whole`."""
    distinct = cells.drop_null().unique()
    lists = [[cell] if cell in whole else _items(cell, separator) for cell in distinct.to_pylist()]
    return pa.array(lists, pa.list_(pa.string())).take(pc.index_in(cells, distinct))


def _items(cell: str, separator: str) -> list[str]:
    """A cell may be a list as Python, JSON or PostgreSQL writes one."""
    if cell.startswith('["'):
        with suppress(ValueError):
            return list(map(str, json.loads(cell)))
    parts = re.split(separator, re.sub(r"(?s)^(?:\[(.*)\]|\{(.*)\})$", r"\1\2", cell))
    return [re.sub(r"""^\s*(?:'(.*)'|"(.*)")\s*$""", r"\1\2", part) for part in parts]


def as_lists(labels: pa.Array, known: Container[str]) -> pa.Array:
    """Where labels are known to come in lists: a sheet has each list in a cell."""
    if pa.types.is_list(labels.type):
        return labels
    if labels.type == pa.string():
        return clean_labels(_split(labels, "[,;|]", known), "")
    return pa.ListArray.from_arrays(int32_array(np.arange(len(labels) + 1)), labels)


def _of_several_columns(batch: pa.RecordBatch, names: list[str], where: object) -> pa.ListArray:
    """They hold ticks or, as in Jira's exports, names. If all are blank the row has no answer."""
    cells = [
        _single_labels(column, f"{where}: column {name!r}").cast(pa.string())
        for name, column in zip(names, batch.columns, strict=True)
    ]
    is_blank_row = reduce(pc.and_, (column.is_null() for column in cells))
    found = [set(pc.utf8_lower(column.drop_null().unique()).to_pylist()) for column in cells]
    others = {
        n: each for n, values in zip(names, found, strict=True) if (each := values - {*YES, *NO})
    }
    if not others:
        ticks = [pc.is_in(pc.utf8_lower(column), string_array(YES)) for column in cells]
        mask = np.stack([each.to_numpy(zero_copy_only=False) for each in ticks], 1)
        return lists_of_mask(mask, string_array(names), is_blank_row)
    if any(values and values <= {*YES, *NO} for values in found) or any(map(_has_both, found)):
        name = next(iter(others))
        raise InputError(
            f"{where}: column {name!r} holds {min(others[name])[:40]!r}, but with several label "
            "columns each must hold 1 or 0, or true or false; or all must hold names. Correct it, "
            f"or check {spelt('label_column')}."
        )
    by_row = np.arange(len(cells) * len(batch)).reshape(len(cells), -1).T.ravel()
    offsets = int32_array(np.arange(len(batch) + 1) * len(cells))
    lists = pa.ListArray.from_arrays(
        offsets, pa.concat_arrays(cells).take(by_row), mask=is_blank_row
    )
    return _kept(lists, lists.values.is_valid())


def _has_both(values: set[str]) -> bool:
    return not (values.isdisjoint(YES) or values.isdisjoint(NO))


def lists_of_mask(mask: Any, labels: pa.Array, is_missing: pa.Array | None = None) -> pa.ListArray:
    offsets = int32_array(np.cumulative_sum(mask.sum(1), include_initial=True))
    return pa.ListArray.from_arrays(offsets, labels.take(mask.nonzero()[1]), mask=is_missing)


def _single_labels(values: pa.Array, what: str) -> pa.Array:
    values = decoded(values)
    kind = values.type
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return values
    if kind in TEXT_TYPES:
        trimmed = pc.utf8_trim_whitespace(as_text(values, what, "label_column"))
        plain = pc.replace_substring_regex(trimmed, _DEFUSED, r"\1")
        return _nulled(pc.or_kleene(is_blank(plain), pc.is_in(plain, string_array(_ERRORS))), plain)
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        try:  # pandas turns a column of integers into floats as soon as one is missing.
            return _nulled(values.is_null(nan_is_null=True), values).cast(pa.int64())
        except pa.ArrowInvalid:
            kind = "numbers that are not whole"
    raise InputError(
        f"{what} holds {kind}, but labels must be strings, integers, booleans or lists of them. "
        f"Convert it, or pass {spelt('label_column')} with another column."
    )


def _nulled(is_missing: pa.Array, values: pa.Array) -> pa.Array:
    return pc.if_else(is_missing, pa.nulls(len(values), values.type), values)


def joined_labels(chunks: list[pa.Array], where: str) -> pa.Array:
    """One array from the cleaned labels of many files, which need not quite agree on the type."""
    if not any(pa.types.is_list(chunk.type) for chunk in chunks):
        return _of_one_type(chunks, where)
    listed = (chunk.flatten().unique() for chunk in chunks if pa.types.is_list(chunk.type))
    known = {label for labels in listed for label in labels.to_pylist()}
    lists = [as_lists(chunk, known) for chunk in chunks]
    items = _of_one_type([chunk.flatten() for chunk in lists], where)
    sizes = np.concatenate([np.diff(np.from_dlpack(chunk.offsets)) for chunk in lists])
    if sizes.min() == sizes.max() > 1 and _are_ticks(items, sizes[0]):
        log.warning("%s has lists of 0 and 1, so each place in them is a label, from 0.", where)
        ticks = pc.is_in(pc.utf8_lower(items.cast(pa.string())), string_array(YES))
        mask = ticks.to_numpy(zero_copy_only=False).reshape(len(sizes), -1)
        return lists_of_mask(mask, pa.array(range(sizes[0])))
    return pa.ListArray.from_arrays(int32_array([0, *sizes.cumsum()]), items)


def _are_ticks(items: pa.Array, size: int) -> bool:
    """As labels, these would be on nearly every row."""
    spelt_out = pc.utf8_lower(items.cast(pa.string()))
    is_one_list = size == 2 and spelt_out[2:].equals(spelt_out[:-2])
    return set(spelt_out.unique().to_pylist()) <= {*YES[:3], *NO[:3]} and not is_one_list


def _of_one_type(chunks: list[pa.Array], where: str) -> pa.Array:
    """A CSV file's 1 and 1.0 are the 1 of a Parquet file."""
    kinds = list(dict.fromkeys(chunk.type for chunk in chunks if len(chunk))) or [pa.string()]
    typed = [kind for kind in kinds if kind != pa.string()]
    if not typed:
        labels = pa.concat_arrays([chunk.cast(pa.string()) for chunk in chunks])
        merges = len(_whole(names := labels.unique()).unique()) < len(names)
        return _whole(labels) if merges else labels
    try:
        schemas = [pa.schema([("label", kind)]) for kind in typed]
        kind = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
        return pa.concat_arrays([_whole(chunk).cast(kind) for chunk in chunks])
    except pa.ArrowException:
        raise InputError(
            f"The files of {where} disagree on the type of their labels: "
            f"{', '.join(map(str, kinds))}. Write them all with one type."
        ) from None


def _whole(labels: pa.Array) -> pa.Array:
    return (
        pc.replace_substring_regex(labels, WHOLE, r"\1") if labels.type == pa.string() else labels
    )
