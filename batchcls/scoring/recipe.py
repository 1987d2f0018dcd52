"""Everything but the input that decides what an output holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa

from batchcls.model.classifier import Classifier
from batchcls.model.columns import refuse_clashes
from batchcls.model.options import ColumnOptions, LabelOptions
from batchcls.tables.columns import resolve_columns
from batchcls.tables.formats.parquet.types import refuse_unwritable
from batchcls.tables.nesting import field_named
from batchcls.tables.options import ReadOptions


class FileColumns(NamedTuple):
    text: list[str]
    carried: list[str]
    output: pa.Schema


@dataclass(frozen=True)
class Recipe:
    classifier: Classifier
    chosen: ColumnOptions
    labelling: LabelOptions
    reading: ReadOptions

    @cached_property
    def added(self) -> pa.Schema:
        return self.classifier.schema(self.labelling)

    @cached_property
    def options(self) -> dict[str, Any]:
        """As receipts hold them: without defaults, so that a new option makes none stale."""
        options = {"text_columns": self.texts} | self.chosen.changed()
        options |= self.labelling.changed() | self.reading.changed()
        options.pop("max_bad_rows", None)  # A limit changes the result only if it is exceeded.
        return {name: list(v) if isinstance(v, tuple) else v for name, v in options.items()}

    def has_same_options(self, model_id: str, earlier: dict[str, Any]) -> bool:
        """Than an earlier run had, with that model."""
        options = self.options
        if model_id != self.classifier.model_id and not self.chosen.text_columns:
            # Each model reads its own columns unless told otherwise.
            options = options | {"text_columns": earlier.get("text_columns")}
        idle = {} if self.classifier.file.teacher else {"teacher_share": None}
        return earlier | idle == options | idle

    def columns(
        self, schema: pa.Schema, where: object, keys: Sequence[str] = (), always: Sequence[str] = ()
    ) -> FileColumns:
        """What to read and what to write. Raises InputError if they do not fit.

        `keys` are in the names of folders. `always` are carried even if they are not kept.
        """
        text = resolve_columns(schema, self.texts, where, "text_columns")
        kept = [name for name in self.chosen.keep if name in schema.names or name not in keys]
        wanted = [*kept, *always] if self.chosen.keep else schema.names
        carried = list(dict.fromkeys(resolve_columns(schema, wanted, where, "keep")))
        refuse_clashes([*carried, *keys], self.added.names, where)
        output = pa.schema([*(field_named(schema, name) for name in carried), *self.added])
        refuse_unwritable(output, where)
        return FileColumns(text, carried, output)

    @property
    def texts(self) -> tuple[str, ...]:
        return self.chosen.text_columns or tuple(self.classifier.text_columns)
