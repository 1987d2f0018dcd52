"""Everything but the input that decides what an output holds."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa

from batchcls.errors import InputError
from batchcls.model.classifier import Classifier
from batchcls.model.options import LabelOptions
from batchcls.scoring.receipts import Receipt
from batchcls.storage.listing import StoredFile
from batchcls.tables.columns import resolve_columns
from batchcls.tables.options import ReadOptions


class Columns(NamedTuple):
    text: list[str]
    carried: list[str]
    output: pa.Schema


@dataclass(frozen=True)
class Recipe:
    """No `text_columns` means the model's, and no `keep` means every column."""

    classifier: Classifier
    text_columns: tuple[str, ...]
    keep: tuple[str, ...]
    labelling: LabelOptions
    reading: ReadOptions

    @cached_property
    def added(self) -> pa.Schema:
        return self.classifier.schema(self.labelling)

    @cached_property
    def options(self) -> dict[str, Any]:
        """As receipts hold them: without defaults, so that a new option makes none stale."""
        options: dict[str, Any] = {"text_columns": list(self.texts)}
        if self.keep:
            options["keep"] = list(self.keep)
        for group in (self.labelling, self.reading):
            for option in fields(group):
                if getattr(group, option.name) != option.default:
                    options[option.name] = getattr(group, option.name)
        options.pop("max_bad_rows", None)  # A limit changes the result only if it is exceeded.
        return options

    def has_same_options(self, receipt: Receipt) -> bool:
        options = self.options
        if receipt.model_id != self.classifier.model_id and not self.text_columns:
            # Each model reads its own columns unless told otherwise.
            options = options | {"text_columns": receipt.options.get("text_columns")}
        return receipt.options == options and receipt.bad_rows <= self.reading.max_bad_rows

    def columns(self, schema: pa.Schema, source: StoredFile) -> Columns:
        """What to read from `source` and what to write. Raises InputError if they do not fit."""
        where = source.location
        text = resolve_columns(schema, self.texts, where, "--text-column")
        # Readers get a partition key from the folder's name, which the output mirrors.
        keys = [name.partition("=")[0] for name in source.relative.split("/")[:-1] if "=" in name]
        carried = schema.names
        if self.keep:
            wanted = [name for name in self.keep if name in carried or name not in keys]
            carried = list(dict.fromkeys(resolve_columns(schema, wanted, where, "--keep")))
        added = {name.casefold() for name in self.added.names}  # Spark and DuckDB ignore case.
        for name in (*carried, *keys):
            if name.casefold() in added:
                raise InputError(
                    f"{where} already has a column {name!r}. "
                    "Pass --prefix to name the new columns apart, such as --prefix new_."
                )
        return Columns(text, carried, pa.schema([*map(schema.field, carried), *self.added]))

    @property
    def texts(self) -> tuple[str, ...]:
        return self.text_columns or tuple(self.classifier.text_columns)
