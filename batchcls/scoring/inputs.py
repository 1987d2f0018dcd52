"""Opening each input for the stream, with the columns that the recipe takes from it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache

import pyarrow as pa

from batchcls.errors import InputError
from batchcls.scoring.recipe import FileColumns, Recipe
from batchcls.scoring.stream import Opener
from batchcls.storage.commits import is_partition
from batchcls.storage.listing import StoredFile
from batchcls.tables.formats.base import TableReader, explaining_failures
from batchcls.tables.lakehouse.reader import open_data_file
from batchcls.tables.lakehouse.snapshot import DataFile, Snapshot
from batchcls.tables.open import open_table


def file_opener(files: Sequence[StoredFile], recipe: Recipe) -> Opener[StoredFile]:
    """For files that each have a schema of their own."""

    @cache
    def borrowed_schema() -> pa.Schema:
        """An empty file names no columns, yet its output may be the one a reader asks for them."""
        largest = max(files, key=lambda file: file.size)
        with suppress(InputError), open_table(largest.location, recipe.reading) as table:
            if table.schema.names:
                return table.schema
        return pa.schema(dict.fromkeys([*recipe.chosen.keep, *recipe.texts], pa.string()))

    @contextmanager
    def opened(file: StoredFile) -> Iterator[tuple[TableReader, FileColumns]]:
        with open_table(file.location, recipe.reading, threads=recipe.classifier.threads) as table:
            if not (table.schema.names or table.row_count or any(map(len, table.batches()))):
                table.schema, table.row_count = borrowed_schema(), 0
            yield table, recipe.columns(table.schema, file.location, list(folder_keys(file)))

    return opened


def folder_keys(file: StoredFile) -> dict[str, str]:
    """The partition keys that readers take from the names of its folders, and their values."""
    return dict(name.split("=", 1) for name in file.relative.split("/")[:-1] if is_partition(name))


def require_unchanged(source: StoredFile) -> None:
    with explaining_failures(source.location):
        if source.has_changed():
            raise InputError(f"{source.location} changed during the run. Run again.")


def snapshot_opener(snapshot: Snapshot, columns: FileColumns, recipe: Recipe) -> Opener[DataFile]:
    @contextmanager
    def opened(file: DataFile) -> Iterator[tuple[TableReader, FileColumns]]:
        with open_data_file(snapshot, file, recipe.reading) as table:
            yield table, columns

    return opened
