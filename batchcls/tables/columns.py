"""Finding columns by name, and making one text of them."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from batchcls.errors import InputError
from batchcls.options import spelt
from batchcls.tables.arrays import string_array, string_offsets
from batchcls.tables.nesting import field_named, is_list, nested_names, path_of, relisted

# A reader leaves a sentence under this key of its schema when it had to assume where names are.
NAMES_HINT = b"batchcls.names_hint"
# And this key if the names look like a row, which a log must not show.
NAMES_ARE_DATA = b"batchcls.names_are_data"
# And this one if a .json file is a single object with others in it.
IS_ONE_OBJECT = b"batchcls.is_one_object"
ROWS_REMEDY = (
    "Save an array of objects, or an object a line: as jq -c '.FIELD[]' does for an array in a "
    "field, or pandas with orient='records'"
)
_MAX_NAMES_SHOWN = 20
TEXT_TYPES = {
    pa.string(),
    pa.large_string(),
    pa.string_view(),
    pa.binary(),
    pa.large_binary(),
    pa.binary_view(),
    pa.null(),
}


def resolve_columns(
    schema: pa.Schema, wanted: Sequence[str], where: object, option: str
) -> list[str]:
    """The schema's names for `wanted`: exact, or else apart from case and surrounding spaces."""
    counts = Counter(schema.names)
    if option == "text_columns" and IS_ONE_OBJECT in (schema.metadata or {}):
        _refuse_whole_export(schema, wanted, where)
    return [n if counts[n] == 1 else _resolve(schema, n, where, option) for n in map(str, wanted)]


def _refuse_whole_export(schema: pa.Schema, wanted: Sequence[str], where: object) -> None:
    """All its rows would be joined into one text."""
    fields = {name.casefold(): name for name in (*schema.names, *nested_names(schema))}
    found = (fields.get(str(name).strip().casefold()) for name in wanted)
    if not all(name and field_named(schema, name).type in TEXT_TYPES for name in found):
        raise InputError(
            f"{where} is one object, not rows. {ROWS_REMEDY}. If it is one row, pass "
            f"{spelt('format', 'jsonl')}."
        )


def _resolve(schema: pa.Schema, wanted: str, where: object, option: str) -> str:
    names: list[str] = schema.names
    if names.count(wanted) > 1:
        raise InputError(
            f"{where} has {names.count(wanted)} columns named {wanted!r}. Give each a name of its "
            f"own, or leave them out with {spelt(option)}."
        )
    if path_of(schema, wanted):
        return wanted
    names = [*names, *nested_names(schema)]
    alike = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    if len(alike) == 1:
        return alike[0]
    numbered = re.compile(rf"{re.escape(wanted)}_\d+", re.IGNORECASE)
    if not alike and len(repeated := list(filter(numbered.fullmatch, names))) > 1:
        alike = repeated
    if not names:
        raise InputError(f"{where} has no columns, so none named {wanted!r}. Check the input.")
    if hint := headerless_hint(schema):
        raise InputError(
            f"{where} has no column {wanted!r}. {hint} If it is one, pass {spelt(option)} with a "
            "name from it."
        )
    problem = "several columns like" if alike else "no column"
    hint = "" if alike else (schema.metadata or {}).get(NAMES_HINT, b"").decode()
    raise InputError(
        f"{where} has {problem} {wanted!r}. "
        f"Pass {spelt(option)} with one of: {_listed(alike or names)}. {hint}".rstrip()
    )


def distinct_names(names: Sequence[str]) -> list[str]:
    """A header's names. A missing one is `column_3`, and repeated ones are `tag_1`, `tag_2`."""
    named = [name or f"column_{number}" for number, name in enumerate(names, 1)]
    counts, taken, distinct = Counter(named), set(named), []
    numbers: Counter[str] = Counter()
    for name in named:
        unique = name
        while counts[name] > 1 and unique in taken:
            numbers[name] += 1
            unique = f"{name}_{numbers[name]}"
        taken.add(unique)
        distinct.append(unique)
    return distinct


def headerless_hint(schema: pa.Schema) -> str:
    return str((schema.metadata or {}).get(NAMES_ARE_DATA, b"").decode())


def _listed(names: list[str]) -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:_MAX_NAMES_SHOWN])
    hidden = len(names) - _MAX_NAMES_SHOWN
    return f"{shown} and {hidden} more" if hidden > 0 else shown


def join_text(
    batch: pa.RecordBatch, columns: Sequence[str], where: object = "The input"
) -> pa.StringArray:
    """The columns as valid UTF-8, joined by spaces. A row is null only if all its parts are."""
    text, *parts = (
        as_text(batch.column(name), f"{where}: column {name!r}", "text_columns") for name in columns
    )
    for part in parts:
        # Arrow's own null_handling="skip" drops the rows whose parts are all null.
        both = pc.binary_join_element_wise(text, part, string_array([" "])[0])
        text = pc.coalesce(both, text, part)
    return text


def as_text(values: pa.Array, what: str, option: str) -> pa.StringArray:
    """Any kind of string or binary array, or lists of them, as plain strings of valid UTF-8."""
    values = decoded(values)
    if values.null_count == len(values):
        return pa.nulls(len(values), pa.string())  # pandas types an empty column as float.
    if is_list(values.type):
        return _joined_items(values, as_text(values.flatten(), what, option))
    if values.type not in TEXT_TYPES:
        other = "a field in it, as NAME.FIELD" if values.type.num_fields else "another column"
        raise InputError(
            f"{what} holds {values.type}, not text. Pass {spelt(option)} with {other}."
        )
    try:
        text = values.cast(pa.string())
        if not _is_ascii(text):
            text.validate(full=True)  # Parquet's reader does not check.
    except pa.ArrowInvalid:
        raise InputError(
            f"{what} holds bytes that are not UTF-8. Write the column again as UTF-8 text."
        ) from None
    return text


def _joined_items(lists: pa.Array, items: pa.StringArray) -> pa.StringArray:
    empty, space = string_array(["", " "])
    return pc.binary_join(relisted(lists, pc.coalesce(items, empty)), space)


def as_one_table(parts: Sequence[pa.Table]) -> pa.Table:
    """With every column of any, as first spelt. One whose types do not go together has strings."""
    spellings: dict[str, str] = {}
    parts = [part.rename_columns(as_first_spelt(part.column_names, spellings)) for part in parts]
    for name in dict.fromkeys(name for part in parts for name in part.column_names):
        try:
            having = [part.select([name]) for part in parts if name in part.column_names]
            pa.concat_tables(having, promote_options="permissive")
        except pa.ArrowException:
            parts = [_with_strings(part, name) for part in parts]
    return pa.concat_tables(parts, promote_options="permissive")


def as_first_spelt(names: list[str], spellings: dict[str, str]) -> list[str]:
    """One file's `Text` is another's `text`, unless it has both. New names join `spellings`."""
    keys = [name.strip().casefold() for name in names]
    counts = Counter(keys)
    return [
        spellings.setdefault(key, name) if counts[key] == 1 else name
        for key, name in zip(keys, names, strict=True)
    ]


def _with_strings(table: pa.Table, name: str) -> pa.Table:
    if name not in table.column_names:
        return table
    cells = [None if value is None else str(value) for value in table[name].to_pylist()]
    return table.set_column(table.column_names.index(name), name, pa.array(cells, pa.string()))


def is_blank(texts: pa.StringArray) -> pa.BooleanArray:
    """Which texts are null, empty or only white space."""
    is_empty = pc.invert(pc.binary_length(texts).cast(pa.bool_()))
    return pc.or_kleene(texts.is_null(), pc.or_(is_empty, pc.utf8_is_space(texts)))


def decoded(values: pa.Array) -> pa.Array:
    """The values themselves, if the array holds them in a dictionary."""
    if not pa.types.is_dictionary(values.type):
        return values
    dictionary = values.dictionary
    if dictionary.type == pa.string_view():  # As polars has them; Arrow cannot take from views.
        dictionary = dictionary.cast(pa.string())
    return dictionary.take(values.indices)


def _is_ascii(text: pa.StringArray) -> bool:
    start, end = string_offsets(text)[[0, -1]]
    return bool(start == end or np.frombuffer(text.buffers()[2], np.uint8)[start:end].max() < 0x80)
