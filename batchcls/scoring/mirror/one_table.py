"""Giving a table's outputs one schema, where JSON Lines files were each typed by their own rows.

Readers take the first file's types for all, so a 10 in one file would round the 10.75 in the next.
Outputs that are too narrow are written again with their labels and receipts, without the model.
"""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa

from batchcls.errors import BusyError
from batchcls.scoring.mirror.paths import Mirror
from batchcls.scoring.mirror.receipts import Receipt, read_receipt, read_schema
from batchcls.scoring.mirror.survey import parquet_files
from batchcls.scoring.recipe import Recipe
from batchcls.storage.commits import is_partition
from batchcls.storage.folders import map_requests
from batchcls.storage.location import Location
from batchcls.storage.locks import locking_file
from batchcls.storage.publishing import output_errors, publishing
from batchcls.stored import LaterVersion
from batchcls.tables.formats.extensions import format_of
from batchcls.tables.formats.jsonl.types import Shape, json_array
from batchcls.tables.open import open_table
from batchcls.tables.options import Format, ReadOptions
from batchcls.tables.writer import TableWriter

_AS_PARQUET = ReadOptions(format=Format.PARQUET)


@dataclass(frozen=True)
class _Output:
    location: Location
    receipt: Receipt
    carried: pa.Schema
    is_locked: bool
    """Whether it is in the part of the table that this run covers."""


def make_one_table(mirror: Mirror, receipts: dict[str, Receipt], recipe: Recipe) -> int:
    """Returns how many outputs were written again. Their rows stay, and so may their markers."""
    formats = set(map(_input_format, receipts.values()))
    if mirror.single_file or formats <= {None, Format.PARQUET}:
        return 0
    # The others agree with one another, so the first speaks for them all. It is therefore the last
    # to be written again: until then, a run that follows a crash still sees the difference.
    others = filter(None, _peers_elsewhere(mirror, recipe))
    sample = list(islice(others, 1))
    if Format.JSONL not in formats | {_input_format(each.receipt) for each in sample}:
        return 0

    def own(relative: str) -> _Output | None:
        return _peer(mirror.root / relative, receipts[relative], recipe, is_locked=True)

    outputs = list(filter(None, map_requests(mirror.root, own, sorted(receipts))))
    schema = _widest([*sample, *outputs])
    if sample and not sample[0].carried.equals(schema):
        sample = [*sample, *others]
        schema = _widest([*sample, *outputs])
    narrow = [each for each in (*outputs, *reversed(sample)) if not each.carried.equals(schema)]
    for output in narrow:
        _rewrite(output, schema)
    return len(narrow)


def _input_format(receipt: Receipt) -> Format | None:
    return receipt.options.get("format") or format_of(receipt.input.rpartition("/")[2])


def _peer(location: Location, receipt: Receipt, recipe: Recipe, is_locked: bool) -> _Output | None:
    """Parquet inputs have types of their own, and another `keep` gives other columns."""
    is_typed_by_us = _input_format(receipt) not in (None, Format.PARQUET)
    if not is_typed_by_us or set(receipt.options.get("keep", ())) != set(recipe.chosen.keep):
        return None
    with output_errors(location, "read"):
        schema = read_schema(location)
    first_added = schema.names.index(receipt.options.get("prefix", "") + "prediction")
    return _Output(location, receipt, pa.schema(list(schema)[:first_added]), is_locked)


def _peers_elsewhere(mirror: Mirror, recipe: Recipe) -> Iterator[_Output | None]:
    """Those of the table's other partitions, the latest first."""
    table, source = mirror.root, mirror.listing.root
    while is_partition(table.name) or (table.name[:1].isdigit() and table.name == source.name):
        table, source = table.parent, source.parent
    covered = {(mirror.root / prefix).path for prefix in mirror.listing.prefixes}
    if table.path in covered:
        return
    with output_errors(table, "list"):
        for file in parquet_files(table, lambda folder: (table / folder).path not in covered):
            try:
                receipt = read_receipt(table / file)
            except LaterVersion:
                continue
            yield _peer(table / file, receipt, recipe, is_locked=False) if receipt else None


def _widest(outputs: list[_Output]) -> pa.Schema:
    """Every column of any output, in the type that its values would have had in one file."""
    names: dict[str, str] = {}
    types: dict[str, set[pa.DataType]] = {}
    for output in outputs:
        for key, column in zip(_keys(output.carried), output.carried, strict=True):
            names.setdefault(key, column.name)
            types.setdefault(key, set()).add(column.type)
    shapes = {key: Shape(depth=1) for key, found in types.items() if len(found) > 1}
    for output in outputs if shapes else ():
        own = dict(zip(_keys(output.carried), output.carried.names, strict=True))
        disputed = {key: own[key] for key in shapes if key in own}
        for key, name in disputed.items():
            shapes[key].observe_column(pa.nulls(0, output.carried.field(name).type))
        with open_table(output.location, _AS_PARQUET) as table:
            for batch in table.batches(list(disputed.values())) if disputed else ():
                for key, name in disputed.items():
                    shapes[key].observe_column(batch[name])
    return pa.schema(
        (name, shapes[key].arrow_type(final=True) if key in shapes else types[key].pop())
        for key, name in names.items()
    )


def _keys(schema: pa.Schema) -> list[str]:
    """Spark and DuckDB ignore case, so `Text` in one file is the `text` of another."""
    folded = [name.casefold() for name in schema.names]
    return [
        key if folded.count(key) == 1 else name
        for key, name in zip(folded, schema.names, strict=True)
    ]


def _rewrite(output: _Output, carried: pa.Schema) -> None:
    lock = nullcontext() if output.is_locked else locking_file(output.location)
    with lock, open_table(output.location, _AS_PARQUET) as table:
        with output_errors(output.location, "read"):
            if read_receipt(output.location) != output.receipt:
                raise BusyError(f"Another run has rewritten {output.location}. Try again.")
        own = dict(zip(_keys(output.carried), output.carried.names, strict=True))
        added = table.schema.names[len(output.carried) :]
        schema = pa.schema([*carried, *map(table.schema.field, added)])
        with publishing(output.location) as path, TableWriter(path, schema) as writer:
            for batch in table.batches():
                columns = [
                    _as(batch[own[key]], kind) if key in own else pa.nulls(len(batch), kind)
                    for key, kind in zip(_keys(carried), carried.types, strict=True)
                ]
                writer.write(
                    pa.record_batch([*columns, *batch.select(added).columns], schema=schema)
                )
            writer.finish(output.receipt.to_footer())


def _as(values: pa.Array, kind: pa.DataType) -> pa.Array:
    return values if values.type == kind else json_array(values.to_pylist(), kind)
