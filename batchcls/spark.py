"""A Spark DataFrame through the `Classifier`. `docs/spark.md` describes it."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import BinaryType, DataType, NullType, StringType, StructType

from batchcls.errors import InputError
from batchcls.model.classifier import Classifier
from batchcls.model.columns import refuse_clashes
from batchcls.model.file.opening import ModelFile
from batchcls.model.options import ColumnOptions, LabelOptions
from batchcls.options import refuse_unknown, spelt
from batchcls.parallel import ordered_map
from batchcls.tables.columns import join_text, resolve_columns

MODELS_PER_WORKER = 4
# Spark has no unsigned integers. These are the types in which it reads them from Parquet.
SIGNED = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
}


def label(
    frame: DataFrame,
    model: Classifier | str | os.PathLike[str] | None = None,
    **options: Any,
) -> DataFrame:
    """The frame's columns, or those in `keep`, followed by those of `Classifier.predict`.

    The `options` are `text_columns`, `keep` and those of `predict`. The model is read now, on the
    driver, and a wrong column or option is refused before any job.
    """
    refuse_unknown(options, ColumnOptions, LabelOptions)
    chosen, labelling = ColumnOptions.among(options), LabelOptions.among(options)
    classifier = Classifier.of(model)
    classifier.threshold(labelling)  # Refuses a target that is out of reach.
    added = pa.schema(map(_signed, classifier.schema(labelling)))
    wanted, own = chosen.text_columns or classifier.text_columns, len(frame.columns)
    frame = _with_fields(frame, [*wanted, *chosen.keep])
    texts = _positions(frame, wanted, "text_columns")
    carried = _positions(frame, chosen.keep, "keep") if chosen.keep else range(own)
    _require_text(frame.schema, texts)
    refuse_clashes((frame.columns[position] for position in carried), added.names, "The DataFrame")

    # mapInArrow cannot find a column whose name has a dot or is repeated, so they go by position.
    names = [f"_{position}" for position in range(len(frame.columns))]
    task = _Task(
        _Parcel(classifier.model_id, classifier.file.content),
        labelling,
        [names[position] for position in texts],
        [names[position] for position in carried],
        added,
    )
    sent = frame.toDF(*names).select(*dict.fromkeys(task.carried + task.texts))
    returned = StructType(
        [*(sent.schema[name] for name in task.carried), *from_arrow_schema(added)]
    )
    labelled = sent.mapInArrow(task.run, returned)
    return labelled.toDF(*(frame.columns[position] for position in carried), *added.names)


def _with_fields(frame: DataFrame, wanted: Sequence[str]) -> DataFrame:
    """With a column for each dotted name that leads into a struct."""
    for name in dict.fromkeys(wanted):
        if name not in frame.columns and _has_field(frame.schema, path := name.split(".")):
            quoted = ".".join(f"`{part.replace('`', '``')}`" for part in path)
            frame = frame.select("*", frame[quoted].alias(name))
    return frame


def _has_field(kind: DataType, path: list[str]) -> bool:
    kind = getattr(kind, "elementType", kind)
    if not isinstance(kind, StructType) or kind.names.count(path[0]) != 1:
        return False
    return len(path) == 1 or _has_field(kind[path[0]].dataType, path[1:])


def _positions(frame: DataFrame, wanted: Sequence[str], option: str) -> list[int]:
    schema = pa.schema((name, pa.string()) for name in frame.columns)
    names = resolve_columns(schema, wanted, "The DataFrame", option)
    return [frame.columns.index(name) for name in names]


def _require_text(schema: StructType, texts: list[int]) -> None:
    for column in (schema[position] for position in texts):
        kind = getattr(column.dataType, "elementType", column.dataType)
        if not isinstance(kind, StringType | BinaryType | NullType):
            raise InputError(
                f"The DataFrame's column {column.name!r} holds {column.dataType.simpleString()}, "
                f"not text. Pass {spelt('text_columns')} with another column."
            )


def _signed(column: pa.Field) -> pa.Field:
    if pa.types.is_list(column.type):
        return column.with_type(pa.list_(_signed(column.type.value_field)))
    if pa.types.is_struct(column.type):
        return column.with_type(pa.struct(map(_signed, column.type)))
    return column.with_type(SIGNED.get(column.type, column.type))


@dataclass(frozen=True)
class _Parcel:
    """A model as plain bytes. Spark unpickles them for each task, which would rebuild a Classifier.

    Spark itself broadcasts a function this large, so there is no need for a `sparkContext`.
    """

    model_id: str
    content: bytes = field(compare=False, repr=False)


@lru_cache(MODELS_PER_WORKER)
def _opened(parcel: _Parcel) -> Classifier:
    return Classifier(ModelFile(parcel.content, f"Model {parcel.model_id}"), threads=1)


@dataclass(frozen=True)
class _Task:
    """What runs on the executors."""

    parcel: _Parcel
    options: LabelOptions
    texts: list[str]
    carried: list[str]
    added: pa.Schema

    def run(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        classifier = _opened(self.parcel)

        def labelled(batch: pa.RecordBatch) -> pa.Table:
            added = classifier.predict(join_text(batch, self.texts), **asdict(self.options))
            carried = batch.select(self.carried)
            columns = [*carried.columns, *added.cast(self.added).columns]
            return pa.table(columns, schema=pa.schema([*carried.schema, *self.added]))

        for table in ordered_map(labelled, batches, TaskContext.get().cpus()):
            yield from table.to_batches()
