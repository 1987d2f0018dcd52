"""A table's columns, and finding them in a data file that was written under another schema."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from batchcls.tables.columns import decoded
from batchcls.tables.nesting import is_list, relisted

FIELD_ID = b"PARQUET:field_id"
_PLAIN = {pa.large_string(): pa.string(), pa.large_binary(): pa.binary()}


@dataclass(frozen=True)
class Column:
    """Or a field in one. A file has it under its `id` or, if the file has no ids, under an alias.

    The children of a list are its item, and those of a map its key and its value.
    """

    name: str
    kind: pa.DataType
    id: int | None
    aliases: tuple[str, ...]
    children: tuple["Column", ...]

    @classmethod
    def of(cls, field: pa.Field, stored_as: "StoredAs") -> "Column":
        children = tuple(cls.of(child, stored_as) for child in _children(field.type))
        return cls(field.name, field.type, *stored_as(field), children)

    def field(self, with_ids: bool = False) -> pa.Field:
        """Nullable throughout, and with 32-bit offsets."""
        inner = [child.field(with_ids) for child in self.children]
        if pa.types.is_map(self.kind):
            kind = pa.map_(inner[0].with_nullable(False), inner[1])
        elif is_list(self.kind):
            kind = pa.list_(inner[0])
        elif pa.types.is_struct(self.kind):
            kind = pa.struct(inner)
        else:
            kind = _PLAIN.get(self.kind, self.kind)
        return pa.field(self.name, kind, metadata={FIELD_ID: str(self.id)} if with_ids else None)

    @property
    def origin(self) -> str:
        """Changes when the same files would give other values, as after a rename."""
        inner = ",".join(f"{child.name}:{child.origin}" for child in self.children)
        return f"{self.aliases if self.id is None else self.id}({inner or self.kind})"


StoredAs = Callable[[pa.Field], tuple[int | None, tuple[str, ...]]]
StandIn = Callable[[Column], pa.Scalar | None]


def field_id(field: pa.Field, key: bytes = FIELD_ID) -> int | None:
    given = (field.metadata or {}).get(key)
    return None if given is None else int(given)


def find(column: Column, stored: Iterable[pa.Field]) -> pa.Field | None:
    fields = list(stored)
    if column.id is not None and any(field_id(field) is not None for field in fields):
        return next((field for field in fields if field_id(field) == column.id), None)
    exact = (field for field in fields if field.name in column.aliases)
    folded = [alias.casefold() for alias in column.aliases]
    alike = (field for field in fields if field.name.casefold() in folded)  # As Spark has it.
    return next(exact, None) or next(alike, None)


def conformed(
    rows: pa.StructArray, stored: Iterable[pa.Field], columns: Sequence[Column], stand_in: StandIn
) -> list[pa.Array]:
    """The columns from rows as a file has them. For one that it lacks, its `stand_in` or null."""
    arrays = []
    for column in columns:
        if field := find(column, stored):
            arrays.append(_conformed(rows.field(field.name), field.type, column, stand_in))
        elif (value := stand_in(column)) is not None:
            arrays.append(pa.repeat(value, len(rows)))
        else:
            arrays.append(pa.nulls(len(rows), column.field().type))
    return arrays


def _conformed(
    values: pa.Array, stored: pa.DataType, column: Column, stand_in: StandIn
) -> pa.Array:
    kind = column.field().type
    if not column.children:
        # Nanoseconds are cut to the table's microseconds, as its own readers do.
        return decoded(values).cast(kind, safe=not pa.types.is_timestamp(kind))
    if pa.types.is_struct(kind):
        fields = conformed(values, stored, column.children, stand_in)
        return pa.StructArray.from_arrays(fields, fields=list(kind), mask=values.is_null())
    if is_list(kind):
        (item,) = column.children
        return relisted(values, _conformed(values.flatten(), stored.value_type, item, stand_in))
    lists = values.cast(pa.list_(values.type.field(0).type))
    pairs = lists.flatten()
    keys, items = (
        _conformed(part, field.type, child, stand_in)
        for part, field, child in zip(
            pairs.flatten(), _children(stored), column.children, strict=True
        )
    )
    offsets = relisted(lists, pairs).offsets
    return pa.MapArray.from_arrays(offsets, keys, items, kind, mask=values.is_null())


def _children(kind: pa.DataType) -> list[pa.Field]:
    if pa.types.is_map(kind):
        return [kind.key_field, kind.item_field]
    return [kind.field(index) for index in range(kind.num_fields)]
