"""Scoring all the input into one file without a receipt, for which a sheet has no room."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Generic
from urllib.parse import unquote

import pyarrow as pa

from batchcls.errors import InputError, UsageError
from batchcls.model.trust.tally import Tally
from batchcls.progress import report_progress
from batchcls.scoring.bad_rows import publish_bad_rows
from batchcls.scoring.drift import drift_of
from batchcls.scoring.inputs import file_opener, folder_keys, require_unchanged, snapshot_opener
from batchcls.scoring.lakehouse.plan import selected_files
from batchcls.scoring.mirror.readiness import unfinished_folders
from batchcls.scoring.options import RunOptions
from batchcls.scoring.recipe import Recipe
from batchcls.scoring.stream import (
    End,
    File,
    Opener,
    Scored,
    Start,
    label_files,
    unless_failed,
)
from batchcls.scoring.summary import PlannedStep, ScoreSummary
from batchcls.storage.listing import Listing, StoredFile
from batchcls.storage.location import Location
from batchcls.tables.arrays import string_array
from batchcls.tables.columns import as_first_spelt
from batchcls.tables.formats.base import BadRow
from batchcls.tables.handout import check_handout, handing_out
from batchcls.tables.lakehouse.snapshot import NO_VALUE, Snapshot


@dataclass(frozen=True)
class _Rows(Generic[File]):
    files: Sequence[File]
    open_file: Opener[File]
    schema: pa.Schema | None
    """None for that of the only file."""

    keys_of: Callable[[File], dict[str, str]] = lambda _: {}
    check: Callable[[File], None] = lambda _: None


def hand_out_files(
    listing: Listing, target: Location, recipe: Recipe, run: RunOptions
) -> ScoreSummary:
    files = listing.files
    if target.canonical() in (file.location.canonical() for file in files):
        raise UsageError(f"{target} is both input and output. Write elsewhere.")
    if not listing.is_single_file and listing.would_hold(target):
        raise UsageError(f"{target} would be read as input by the next run. Write elsewhere.")
    for reason in unfinished_folders(listing, run.require_success).values():
        raise InputError(reason)
    check_handout(target, run.overwrite)
    open_file = file_opener(files, recipe)
    schema = None if listing.is_single_file else _every_column(files, open_file, recipe)
    rows = _Rows(files, open_file, schema, folder_keys, require_unchanged)
    return _hand_out(rows, target, recipe, run)


def hand_out_snapshot(
    source: Snapshot, target: Location, recipe: Recipe, run: RunOptions
) -> ScoreSummary:
    check_handout(target, run.overwrite)
    columns = recipe.columns(source.schema, source)
    files = selected_files(source, run.partitions)
    rows = _Rows(files, snapshot_opener(source, columns, recipe), columns.output)
    return replace(_hand_out(rows, target, recipe, run), source_snapshot=source.version)


def _every_column(
    files: Sequence[StoredFile], open_file: Opener[StoredFile], recipe: Recipe
) -> pa.Schema:
    """Of any file, and the keys in its folders' names. These formats let a column's type vary."""
    names: dict[str, None] = {}
    spellings: dict[str, str] = {}
    for file in files:
        with open_file(file) as (_, columns):
            keep = recipe.chosen.keep
            keys = (key for key in folder_keys(file) if not keep or key in keep)
            names |= dict.fromkeys([*as_first_spelt(columns.carried, spellings), *keys])
    return pa.schema([*((name, pa.null()) for name in names), *recipe.added])


def _hand_out(rows: _Rows[File], target: Location, recipe: Recipe, run: RunOptions) -> ScoreSummary:
    if run.dry_run:
        return ScoreSummary(plan=[PlannedStep("score", str(f.location), "new") for f in rows.files])
    tally, empty, filtered, bad_rows = Tally(), 0, 0, list[BadRow]()
    with closing(label_files(rows.files, rows.open_file, recipe)) as labelled:
        pieces = unless_failed(labelled)
        schema, total = rows.schema, None
        if schema is None:
            _, start = next(pieces)
            assert isinstance(start, Start)
            schema, total = start.schema, start.row_count
        with handing_out(target, schema, run.overwrite) as write:
            for file, piece in pieces:
                if isinstance(piece, Scored):
                    write(_widened(piece.rows, schema, rows.keys_of(file)))
                    tally += piece.tally
                    report_progress("Rows scored", tally.rows, total)
                elif isinstance(piece, End):
                    rows.check(file)
                    empty, filtered = empty + piece.empty_rows, filtered + piece.filtered_rows
                    where = f" in {file.location}" if len(rows.files) > 1 else ""
                    bad_rows += (replace(row, reason=row.reason + where) for row in piece.bad_rows)
            publish_bad_rows(target, bad_rows)
    drift = drift_of(".", [(recipe.classifier.baseline, tally, True)], run.fail_on_drift)
    counts = ScoreSummary.of(tally, empty, filtered, len(bad_rows))
    return replace(counts, files_scored=len(rows.files), drift=[drift] if drift else [])


def _widened(rows: pa.RecordBatch, schema: pa.Schema, keys: dict[str, str]) -> pa.RecordBatch:
    def missing(name: str) -> pa.Array:
        if keys.get(name, NO_VALUE) == NO_VALUE:
            return pa.nulls(len(rows))
        return pa.repeat(string_array([unquote(keys[name])])[0], len(rows))

    if rows.schema.names == schema.names:
        return rows
    spellings = {name.strip().casefold(): name for name in reversed(schema.names)}
    rows = rows.rename_columns(own := as_first_spelt(rows.schema.names, spellings))
    return pa.record_batch(
        [rows[n] if n in own else missing(n) for n in schema.names], schema.names
    )
