"""All the input files as one stream of rows, labelled in chunks that suit the model."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import NamedTuple, Protocol, TypeVar

import pyarrow as pa

from batchcls.errors import InputError, StoreDownError
from batchcls.model.trust.tally import Tally
from batchcls.parallel import ordered_map
from batchcls.scoring.recipe import FileColumns, Recipe
from batchcls.storage.location import Location
from batchcls.tables.columns import join_text
from batchcls.tables.formats.base import BATCH_BYTES, BATCH_ROWS, BadRow, TableReader

MAX_FILES_IN_CHUNK = 64
REMOTE_READERS = 6
SMALL_FILE_BYTES = 1 << 20


class Input(Protocol):
    @property
    def location(self) -> Location: ...

    @property
    def size(self) -> int: ...


File = TypeVar("File", bound=Input)
Opener = Callable[[File], AbstractContextManager[tuple[TableReader, FileColumns]]]


@dataclass(frozen=True, slots=True)
class Start:
    schema: pa.Schema
    row_count: int | None


@dataclass(frozen=True, slots=True)
class Unscored:
    carried: list[pa.Array]
    texts: pa.StringArray
    schema: pa.Schema


@dataclass(frozen=True, slots=True)
class Scored:
    rows: pa.RecordBatch
    tally: Tally


@dataclass(frozen=True, slots=True)
class End:
    empty_rows: int
    filtered_rows: int
    bad_rows: Sequence[BadRow]


class Failure(NamedTuple):
    """Takes the place of a file's `End`, and of its `Start` too if it could not be opened."""

    message: str

    @classmethod
    def of(cls, error: InputError) -> "Failure":
        if isinstance(error, StoreDownError):
            raise error
        return cls(str(error))


Boundary = Start | End | Failure


def label_files(
    files: Sequence[File], open_file: Opener[File], recipe: Recipe
) -> Generator[tuple[File, Boundary | Scored], None, None]:
    """Each file's pieces, in order. Close it if it is left unfinished, to stop its threads."""
    label, number = partial(_label_chunk, recipe=recipe), 0
    with (
        closing(_read_chunks(files, open_file)) as chunks,
        closing(ordered_map(label, chunks, recipe.classifier.threads)) as labelled,
    ):
        for piece in chain.from_iterable(labelled):
            yield files[number], piece
            number += isinstance(piece, End | Failure)


def unless_failed(
    pieces: Iterator[tuple[File, Boundary | Scored]],
) -> Iterator[tuple[File, Start | Scored | End]]:
    """For an output that needs every file."""
    for file, piece in pieces:
        if isinstance(piece, Failure):
            raise InputError(piece.message)
        yield file, piece


def _read_chunks(
    files: Sequence[File], open_file: Opener[File]
) -> Generator[list[Boundary | Unscored], None, None]:
    """Small files share a chunk; a reader's full batch always ends one."""

    def started(file: File) -> Iterator[Boundary | Unscored]:
        """Starts on a small file at once, as in a store that is nearly all waiting."""
        pieces = _read(file, open_file)
        first = list(islice(pieces, 2)) if file.size <= SMALL_FILE_BYTES else []
        return chain(first, pieces)

    chunk: list[Boundary | Unscored] = []
    rows = size = ended = 0
    readers = 1 if not files or files[0].location.is_local else REMOTE_READERS
    with closing(ordered_map(started, files, readers)) as opened:
        for piece in chain.from_iterable(opened):
            chunk.append(piece)
            if isinstance(piece, Unscored):
                rows += len(piece.texts)
                size += sum(part.get_total_buffer_size() for part in (piece.texts, *piece.carried))
            elif not isinstance(piece, Start):
                ended += 1
            if rows >= BATCH_ROWS or size >= BATCH_BYTES or ended >= MAX_FILES_IN_CHUNK:
                yield chunk
                chunk, rows, size, ended = [], 0, 0, 0
    if chunk:
        yield chunk


def _read(file: File, open_file: Opener[File]) -> Iterator[Boundary | Unscored]:
    try:
        with open_file(file) as (table, columns):
            yield Start(columns.output, table.row_count)
            for batch in filter(len, table.batches([*columns.carried, *columns.text])):
                texts = join_text(batch, columns.text, file.location)
                yield Unscored(batch.columns[: len(columns.carried)], texts, columns.output)
    except InputError as error:
        yield Failure.of(error)
    else:
        yield End(table.empty_rows, table.filtered_rows, table.bad_rows)


def _label_chunk(chunk: list[Boundary | Unscored], recipe: Recipe) -> list[Boundary | Scored]:
    """One call of the model, however many files the chunk spans."""
    texts = [piece.texts for piece in chunk if isinstance(piece, Unscored)]
    if not texts:
        return [piece for piece in chunk if not isinstance(piece, Unscored)]
    joined = texts[0] if len(texts) == 1 else pa.concat_arrays(texts)
    labelled = recipe.classifier.label(joined, recipe.labelling)
    pieces: list[Boundary | Scored] = []
    stop = 0
    for piece in chunk:
        if isinstance(piece, Unscored):
            start, stop = stop, stop + len(piece.texts)
            columns = [*piece.carried, *labelled.columns[start:stop].columns]
            rows = pa.RecordBatch.from_arrays(columns, schema=piece.schema)
            pieces.append(Scored(rows, labelled.tally(start, stop)))
        else:
            pieces.append(piece)
    return pieces
