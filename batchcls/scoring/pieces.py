"""The front of the pipeline: all the files as one stream of rows, in chunks that suit the model."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from batchcls.errors import InputError
from batchcls.model.tally import Tally
from batchcls.scoring.plan import Task
from batchcls.scoring.recipe import Recipe
from batchcls.tables.columns import join_text
from batchcls.tables.reader import BATCH_BYTES, BATCH_ROWS, BadRow
from batchcls.tables.reading import open_table

MAX_FILES_IN_CHUNK = 64


@dataclass(frozen=True, slots=True)
class Start:
    task: Task
    schema: pa.Schema
    row_count: int | None


@dataclass(frozen=True, slots=True)
class Rows:
    carried: list[pa.Array]
    texts: pa.StringArray


@dataclass(frozen=True, slots=True)
class Scored:
    columns: list[pa.Array]
    tally: Tally


@dataclass(frozen=True, slots=True)
class End:
    empty_rows: int
    bad_rows: Sequence[BadRow]


class Failure(NamedTuple):
    """Takes the place of a file's `End`, and of its `Start` too if it could not be opened."""

    task: Task
    message: str


Boundary = Start | End | Failure


def read_chunks(
    tasks: Iterable[Task], recipe: Recipe
) -> Generator[list[Boundary | Rows], None, None]:
    """Small files share a chunk; a reader's full batch always ends one."""
    chunk: list[Boundary | Rows] = []
    rows = size = files = 0
    for task in tasks:
        for piece in _read(task, recipe):
            chunk.append(piece)
            if isinstance(piece, Rows):
                rows += len(piece.texts)
                size += sum(part.get_total_buffer_size() for part in (piece.texts, *piece.carried))
            elif not isinstance(piece, Start):
                files += 1
            if rows >= BATCH_ROWS or size >= BATCH_BYTES or files >= MAX_FILES_IN_CHUNK:
                yield chunk
                chunk, rows, size, files = [], 0, 0, 0
    if chunk:
        yield chunk


def label_chunk(chunk: list[Boundary | Rows], recipe: Recipe) -> list[Boundary | Scored]:
    """One call of the model, however many files the chunk spans."""
    texts = [piece.texts for piece in chunk if isinstance(piece, Rows)]
    if not texts:
        return [piece for piece in chunk if not isinstance(piece, Rows)]
    joined = texts[0] if len(texts) == 1 else pa.concat_arrays(texts)
    labelled = recipe.classifier.label(joined, recipe.labelling)
    pieces: list[Boundary | Scored] = []
    stop = 0
    for piece in chunk:
        if isinstance(piece, Rows):
            start, stop = stop, stop + len(piece.texts)
            added = labelled.columns[start:stop].columns
            pieces.append(Scored([*piece.carried, *added], labelled.tally(start, stop)))
        else:
            pieces.append(piece)
    return pieces


def _read(task: Task, recipe: Recipe) -> Iterator[Boundary | Rows]:
    location = task.source.location
    try:
        with open_table(location, recipe.reading) as table:
            columns = recipe.columns(table.schema, task.source)
            yield Start(task, columns.output, table.row_count)
            for batch in table.batches([*columns.carried, *columns.text]):
                if len(batch):
                    carried = batch.columns[: len(columns.carried)]
                    yield Rows(carried, join_text(batch, columns.text, location))
    except InputError as error:
        yield Failure(task, str(error))
    else:
        yield End(table.empty_rows, table.bad_rows)
