"""Rows from wherever they are: files, folders, globs, tables, DataFrames and Arrow tables."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from batchcls.errors import InputError, UsageError
from batchcls.options import spelt
from batchcls.storage.lakehouse import is_iceberg_name
from batchcls.storage.listing import find_files
from batchcls.storage.location import Location
from batchcls.tables.conditions import Conditions
from batchcls.tables.formats.base import BATCH_ROWS, BadRow, TableReader
from batchcls.tables.formats.extensions import format_of
from batchcls.tables.frames import frame_schema, frame_table
from batchcls.tables.lakehouse.open import is_table, open_snapshot
from batchcls.tables.lakehouse.reader import open_data_file
from batchcls.tables.nesting import selected
from batchcls.tables.open import open_table
from batchcls.tables.options import Format, ReadOptions

log = logging.getLogger(__name__)


class FrameReader:
    """Like a file's reader, but its schema has no types."""

    location = "The data"
    empty_rows = 0
    bad_rows: Sequence[BadRow] = ()

    def __init__(self, frame: Any, options: ReadOptions) -> None:
        self.schema, self.filtered_rows = frame_schema(frame), 0
        self._frame = frame
        self._conditions = Conditions(options.where, self.schema, self.location)

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        names = list(dict.fromkeys(columns))
        table = frame_table(self._frame, [*names, *self._conditions.columns])
        for batch in table.to_batches(BATCH_ROWS):
            wanted = self._conditions.applied(batch)
            self.filtered_rows += len(batch) - len(wanted)
            yield selected(wanted, names)


Reader = TableReader | FrameReader


def source_name(data: Any) -> str:
    if isinstance(data, list | tuple):
        return " and ".join(map(source_name, data))
    if not isinstance(data, str | os.PathLike):
        return FrameReader.location
    return str(data if is_iceberg_name(data) else Location.of(data))


def open_all(
    data: Any,
    options: ReadOptions,
    wanted: Sequence[str],
    output: Location | None = None,
    is_aside: bool = False,
) -> Iterator[Reader]:
    """Of one source or a list of them. One that is missing, or is `output`, is refused at once.

    Each reader is good until the next is taken. `wanted` are the columns of an empty file.
    A `format` that some sources need does not overrule the extensions of the others, or of those
    that are read aside from the main input.
    """
    given = data if isinstance(data, list | tuple) else [data]
    if not given:
        raise UsageError("The list of inputs is empty. Pass a path or a DataFrame.")
    paths = [str(source) for source in given if isinstance(source, str | os.PathLike)]
    goes_by_name = is_aside or not all(map(_named_format, paths))
    openers: list[Callable[[], AbstractContextManager[Any]]] = []
    for source in given:
        if not isinstance(source, str | os.PathLike):
            openers.append(partial(nullcontext, FrameReader(source, options)))
        elif is_table(source):
            snapshot = open_snapshot(source)
            openers += (partial(open_data_file, snapshot, file, options) for file in snapshot.files)
        else:
            own = (
                replace(options, format=None)
                if goes_by_name and _named_format(str(source))
                else options
            )
            files = _files(source, own.format)
            if output and output.canonical() in (file.canonical() for file in files):
                raise UsageError(f"{output} is both input and output. Write elsewhere.")
            openers += (partial(open_table, file, own, wanted) for file in files)

    def opened() -> Iterator[Reader]:
        for opener in openers:
            with opener() as table:
                yield table

    return opened()


def _named_format(path: str) -> Format | None:
    return format_of(path.partition("?")[0] if "://" in path else path)


def _files(source: str | os.PathLike[str], layout: Format | None) -> list[Location]:
    files, where = find_files(source).files, Location.of(source)
    depths = {file.relative.count("/") for file in files}
    if layout == Format.CLASS_FILES and len({file.location.parent for file in files}) > 1:
        raise InputError(
            f"{where} has files in several folders, but class-files takes each label from a file's "
            f"name. Pass {spelt('format', Format.CLASS_FOLDERS)} if each folder is a class, and "
            "each file a text."
        )
    if layout == Format.CLASS_FOLDERS and 0 in depths and len(depths) > 1:
        beside = [file.relative for file in files if "/" not in file.relative]
        log.warning(
            "Left out %d files that are in no class's folder, such as %s.", len(beside), beside[0]
        )
        files = [file for file in files if "/" in file.relative]
    return [file.location for file in files]
