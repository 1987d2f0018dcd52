"""Texts with their labels, for training and evaluation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from batchcls.errors import InputError
from batchcls.options import spelt
from batchcls.storage.location import Location
from batchcls.tables.columns import as_one_table, is_blank, join_text, resolve_columns
from batchcls.tables.formats.base import evened
from batchcls.tables.label_column import LabelSource, joined_labels
from batchcls.tables.nesting import without_views
from batchcls.tables.options import ReadOptions
from batchcls.tables.sources import Reader, open_all, source_name

FEW_ROWS = 10


@dataclass(frozen=True)
class LabelledRows:
    """`labels` holds strings, integers or booleans without nulls, or lists of them.

    `rows_skipped` counts the empty rows and those without a text or a label; `bad_rows` counts the
    malformed ones that `--max-bad-rows` let pass.
    """

    texts: pa.ChunkedArray
    labels: pa.Array
    rows_skipped: int
    rows_filtered: int
    bad_rows: int
    text_columns: tuple[str, ...]
    carried: pa.Table
    """The rows' own columns, as far as they were asked for."""

    def with_texts(self, change: Callable[[pa.StringArray], pa.StringArray]) -> "LabelledRows":
        return replace(self, texts=pa.chunked_array(map(change, self.texts.chunks), pa.string()))

    def without_blanks(self) -> "LabelledRows":
        """Markup alone leaves a text blank."""
        is_kept = pc.invert(is_blank(self.texts)).combine_chunks()
        if not is_kept.false_count:
            return self
        return replace(
            self,
            texts=self.texts.filter(is_kept),
            labels=self.labels.filter(is_kept),
            rows_skipped=self.rows_skipped + is_kept.false_count,
            carried=self.carried.filter(is_kept) if self.carried.num_columns else self.carried,
        )


def read_labelled(
    data: Any,
    text_columns: Sequence[str],
    labels: LabelSource | str,
    options: ReadOptions | None = None,
    keep: Sequence[str] | None = (),
    output: Location | None = None,
) -> LabelledRows:
    """`keep` are the columns to carry; None stands for all, and any field that is read."""
    source = labels if isinstance(labels, LabelSource) else LabelSource(str(labels))
    texts, truth, carried = [], [], []
    first_names: list[str] = []
    skipped = filtered = bad = 0
    for table in open_all(data, options or ReadOptions(), [*text_columns, *source.columns], output):
        text_names, label_names = _columns(table, text_columns, source)
        wanted = [*table.schema.names, *text_names, *label_names] if keep is None else keep
        kept = list(dict.fromkeys(resolve_columns(table.schema, wanted, table.location, "keep")))
        first_names = first_names or text_names
        for batch in table.batches([*text_names, *label_names, *kept]):
            text = join_text(batch, text_names, table.location)
            label = source.labels(batch.select(label_names), table.location)
            usable = pc.and_not(label.is_valid(), is_blank(text))
            skipped += usable.false_count
            if usable.true_count:
                texts.append(text.filter(usable) if usable.false_count else text)
                truth.append(label.filter(usable))
                carried.append(pa.table(without_views(batch.select(kept)).filter(usable)))
        skipped, filtered = skipped + table.empty_rows, filtered + table.filtered_rows
        bad += len(table.bad_rows)
    where = source_name(data)
    if filtered and not (texts or skipped):
        raise no_row_taken(filtered, where)
    if not texts:
        raise InputError(
            f"{where} has no row with both a text and a label ({skipped} lack one). "
            f"Check {spelt('text_columns')}, {spelt('label_column')} and {spelt('format')}."
        )
    found = _chunked(texts), joined_labels(truth, where)
    return LabelledRows(*found, skipped, filtered, bad, tuple(first_names), as_one_table(carried))


def no_row_taken(rows: int, where: str) -> InputError:
    return InputError(
        f"{spelt('where')} takes none of the {rows:,} rows of {where}. "
        "Check its values, and their case."
    )


def read_texts(data: Any, wanted: Sequence[str], options: ReadOptions) -> Iterator[pa.StringArray]:
    """The same sources, without labels and as a stream. One that is missing is refused at once."""
    return chain.from_iterable(_texts(each, [wanted]) for each in open_all(data, options, wanted))


def read_aside(
    data: Any,
    choices: Sequence[Sequence[str]],
    options: ReadOptions,
    output: Location | None = None,
) -> Iterator[pa.StringArray]:
    """Texts to compare the main input with. Each file gives the first choice of columns it has."""
    tables = open_all(data, replace(options, where=()), choices[0], output, is_aside=True)
    return chain.from_iterable(_texts(table, choices) for table in tables)


def _texts(table: Reader, choices: Sequence[Sequence[str]]) -> Iterator[pa.StringArray]:
    wanted, *others = choices
    try:
        columns = resolve_columns(table.schema, wanted, table.location, "text_columns")
    except InputError:
        if others:
            return _texts(table, others)
        raise
    return (join_text(batch, columns, table.location) for batch in table.batches(columns))


def _columns(
    table: Reader, text_columns: Sequence[str], source: LabelSource
) -> tuple[list[str], list[str]]:
    texts = resolve_columns(table.schema, text_columns, table.location, "text_columns")
    labels = resolve_columns(table.schema, source.columns, table.location, "label_column")
    if both := set(texts) & set(labels):
        raise InputError(
            f"{table.location}: column {min(both)!r} cannot be both text and label. "
            f"Pass another {spelt('text_columns')} or {spelt('label_column')}."
        )
    return texts, labels


def _chunked(texts: list[pa.StringArray]) -> pa.ChunkedArray:
    """A file for each text would give a chunk for each."""
    if len(texts) * FEW_ROWS < sum(map(len, texts)):
        return pa.chunked_array(texts)
    batches = evened(pa.record_batch([part], ["text"]) for part in texts)
    return pa.chunked_array([batch[0] for batch in batches])
