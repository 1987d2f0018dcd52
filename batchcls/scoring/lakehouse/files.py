"""Writing the labelled stream as new data files, which no one sees until a commit names them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.parquet as pq

from batchcls.errors import OutputError
from batchcls.model.trust.tally import Tally
from batchcls.parallel import ordered_map
from batchcls.progress import report_progress
from batchcls.scoring.drafts import Draft, committers
from batchcls.scoring.lakehouse.target import FILE_PREFIX, Bounds, NewFile, Target
from batchcls.scoring.stream import End, Scored, Start
from batchcls.storage.folders import join
from batchcls.storage.publishing import creating, remove
from batchcls.tables.lakehouse.snapshot import DataFile, Partition

UNSORTED_BYTES = 32 << 20  # Of rows that are held until they are split into partitions.

Pieces = Iterable[tuple[DataFile, Start | Scored | End]]


@dataclass
class Result:
    """Of one source file."""

    tally: Tally = field(default_factory=Tally)
    filtered_rows: int = 0
    outputs: list[NewFile] = field(default_factory=list)


@dataclass(frozen=True)
class _Output:
    result: Result
    partition: Partition
    relative: str
    draft: Draft


class NewFiles:
    """A source file gives one, or none if it has no row, or several if it has no partition."""

    def __init__(self, target: Target, count: int) -> None:
        self.results: list[Result] = []
        self._target, self._count = target, count
        self._drafts: dict[str, Draft] = {}
        self._started: list[str] = []

    def write(self, pieces: Pieces) -> None:
        threads = committers(self._target.data_folder)
        with closing(ordered_map(self._finish, self._filled(pieces), threads)) as finished:
            for result, file in finished:
                result.outputs.append(file)

    def discard(self) -> None:
        """As far as the store allows. A vacuum takes what is left."""
        with ExitStack() as drafts:
            for draft in self._drafts.values():
                drafts.callback(draft.discard)
        with suppress(OutputError):
            for relative in self._started:
                remove(self._target.data_folder / relative)

    def _filled(self, pieces: Pieces) -> Iterator[_Output]:
        result, output, unsorted = Result(), None, list[pa.RecordBatch]()
        for file, piece in pieces:
            if isinstance(piece, Scored):
                result.tally += piece.tally
                if file.partition:
                    output = output or self._start(result, file.partition)
                    self._write(output, piece.rows)
                else:
                    unsorted.append(piece.rows)
            is_full = sum(rows.get_total_buffer_size() for rows in unsorted) >= UNSORTED_BYTES
            if unsorted and (is_full or isinstance(piece, End)):
                yield from self._sorted(result, pa.Table.from_batches(unsorted))
                unsorted = []
            if isinstance(piece, End):
                result.filtered_rows = piece.filtered_rows
                self.results.append(result)
                yield from filter(None, [output])
                result, output = Result(), None
            report_progress("Files scored", len(self.results), self._count)

    def _sorted(self, result: Result, rows: pa.Table) -> Iterator[_Output]:
        for partition, part in self._target.split(rows):
            output = self._start(result, partition)
            for batch in part.to_batches():
                self._write(output, batch)
            yield output

    def _start(self, result: Result, partition: Partition) -> _Output:
        relative = join(partition.folder, f"{FILE_PREFIX}{os.urandom(16).hex()}.parquet")
        self._started.append(relative)
        location = self._target.data_folder / relative
        self._drafts[relative] = Draft(location, self._target.stored_schema, creating)
        return _Output(result, partition, relative, self._drafts[relative])

    def _write(self, output: _Output, rows: pa.RecordBatch) -> None:
        schema = self._target.stored_schema
        output.draft.write(pa.record_batch(rows.select(schema.names).columns, schema=schema))

    def _finish(self, output: _Output) -> tuple[Result, NewFile]:
        size, footer = output.draft.commit()
        del self._drafts[output.relative]
        bounds = dict(_bounds(footer, self._target.stored_schema))
        where = output.relative, output.draft.output, output.partition
        return output.result, NewFile(*where, size, footer.num_rows, bounds)


def _bounds(footer: pq.FileMetaData, schema: pa.Schema) -> Iterator[tuple[str, Bounds]]:
    """Queries on ids and times skip files by these."""
    kinds = (pa.types.is_signed_integer, pa.types.is_date32, pa.types.is_timestamp)
    leaves = footer.schema
    for leaf in range(footer.num_columns):
        name = leaves.column(leaf).name
        if leaves.column(leaf).path == name and any(f(schema.field(name).type) for f in kinds):
            groups = (footer.row_group(n).column(leaf) for n in range(footer.num_row_groups))
            figures = [group.statistics for group in groups]
            if all(each and each.has_min_max for each in figures):
                least, most = min(f.min_raw for f in figures), max(f.max_raw for f in figures)
                yield name, Bounds(least, most, sum(each.null_count for each in figures))
