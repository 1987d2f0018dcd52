"""Deciding which of IN's files to score and which of OUT's to remove, before anything changes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from batchcls.errors import InputError, OutputError, UsageError
from batchcls.options import spelt
from batchcls.scoring.lakehouse.ledger import (
    Entry,
    Labelling,
    Ledger,
    digest,
    ledger_file,
    read_ledger,
)
from batchcls.scoring.lakehouse.target import Target
from batchcls.scoring.options import RunOptions
from batchcls.scoring.recipe import FileColumns, Recipe
from batchcls.tables.conditions import Conditions
from batchcls.tables.lakehouse.snapshot import NO_VALUE, DataFile, Snapshot, is_selected
from batchcls.tables.nesting import outer_columns

UNKNOWN = "?"  # The partition of a file in OUT that someone wrote under other partitioning.


@dataclass(frozen=True)
class Plan:
    scored: dict[str, tuple[DataFile, str]]
    """By their keys in the ledger, each with the reason."""

    skipped: dict[str, DataFile]
    removed: list[DataFile]
    gone: int
    """Files of IN whose rows leave OUT."""

    kept: Ledger
    """What still holds after the removal, though not yet with the partitions' new digests."""

    spoilt: set[str]
    """Partitions outside this run that do not hold what the ledger says."""

    replaces_all: bool
    is_idle: bool


def make_plan(
    source: Snapshot, target: Target, columns: FileColumns, recipe: Recipe, run: RunOptions
) -> Plan:
    """Raises rather than plan anything that destroys another's data."""
    ledger = _own_ledger(source, target, run.overwrite)
    _require_partitions(source, target, run.partitions)
    replaces_all = target.ledger_number is None or not target.can_grow_into(source, columns.output)
    if replaces_all:
        _require_whole_run(target, run.partitions)
    conditions = Conditions(recipe.reading.where, source.schema, source)
    read = [*columns.carried, *columns.text, *conditions.columns]
    is_void = (
        replaces_all
        or _has_lost_columns(ledger, target)
        or _empties_or_refills(ledger, target, columns)
        or _columns_changed(ledger, source, outer_columns(source.schema, read))
    )
    known = Ledger() if is_void else ledger

    files = {_key(source, file): file for file in source.files}
    reasons = {
        key: _outdated(known.labellings[entry.labelling], recipe, run) if key in files else "gone"
        for key, entry in known.entries.items()
    }
    spoilt = _spoilt(known, target)
    reach = _Reach(run.partitions, spoilt)
    stale, removed = reach.settle(known.entries, reasons, target, columns)

    scored, skipped = {}, {}
    first_reason = "columns changed" if is_void and ledger.entries else "new"
    for key, file in files.items():
        is_covered = reach.covers(file.partition.name if file.partition else None)
        if key in stale:
            scored[key] = file, reasons[key] or "partition rewritten"
        elif key in known.entries and is_covered:
            skipped[key] = file
        elif key not in known.entries and is_covered:
            scored[key] = file, first_reason
    entries = {key: entry for key, entry in known.entries.items() if key not in stale}
    return Plan(
        scored,
        skipped,
        removed,
        gone=len(stale - files.keys()),
        kept=replace(known, entries=entries),
        spoilt=spoilt - reach.cleared,
        replaces_all=replaces_all,
        is_idle=not (scored or stale or removed or replaces_all or target.lacks(columns.output)),
    )


def selected_files(source: Snapshot, wanted: Sequence[str]) -> list[DataFile]:
    _require_partitions(source, None, wanted)
    reach = _Reach(wanted, set())
    return [f for f in source.files if reach.covers(f.partition.name if f.partition else None)]


def partition_of(file: DataFile) -> str:
    return file.partition.name if file.partition else UNKNOWN


def partition_digests(files: Iterable[tuple[str, str]]) -> dict[str, str]:
    """From each file's partition and its name, with any deletes."""
    names = defaultdict(list)
    for partition, name in files:
        names[partition].append(name)
    return {partition: digest(sorted(each)) for partition, each in names.items()}


def signature(file: DataFile) -> tuple[str, str]:
    return partition_of(file), file.location.name + file.deletes


class _Reach:
    """The partitions that a run covers, and those among them that it writes afresh.

    A source file's rows can be taken out of OUT by removing its outputs. Once a compaction has
    merged those with others, their whole partition must go, and all its sources be scored again.
    """

    def __init__(self, wanted: Sequence[str], spoilt: set[str]) -> None:
        self._wanted, self._spoilt = wanted, spoilt
        self._touched: set[str] = set()
        self.cleared: set[str] = set()

    def covers(self, partition: str | None) -> bool:
        """A file without a partition may have rows of any."""
        if not self._wanted or partition in (None, UNKNOWN) or partition in self._touched:
            return True
        return any(is_selected(str(partition), each) for each in self._wanted)

    def settle(
        self,
        entries: dict[str, Entry],
        reasons: dict[str, str | None],
        target: Target,
        columns: FileColumns,
    ) -> tuple[set[str], list[DataFile]]:
        """The entries that end, and the files that go. Each can bring more of the other."""
        present = {file.location.name for file in target.files}
        while True:
            stale = {
                key
                for key, entry in entries.items()
                if (reasons[key] and self.covers(entry.partition))
                or not self.cleared.isdisjoint(entry.outputs.values())
            }
            outputs = {name: part for key in stale for name, part in entries[key].outputs.items()}
            removed = [
                file
                for file in target.files
                if file.location.name in outputs or partition_of(file) in self.cleared
            ]
            cleared = self.cleared | set(filter(self.covers, self._spoilt))
            cleared |= {part for name, part in outputs.items() if name not in present}
            cleared |= set(map(partition_of, target.swept_with(removed, columns.output)))
            touched = self._touched | cleared | set(outputs.values())
            if (cleared, touched) == (self.cleared, self._touched):
                return stale, removed
            self.cleared, self._touched = cleared, touched


def _key(source: Snapshot, file: DataFile) -> str:
    return digest([source.id, source.path_of(file), file.size, file.deletes])


def _own_ledger(source: Snapshot, target: Target, overwrite: bool) -> Ledger:
    elsewhere = f"Write elsewhere, or pass {spelt('overwrite', True)}."
    if target.snapshot and target.snapshot.id == source.id:
        raise UsageError(
            f"{target} is the same table as {source}, or a copy of it. Write elsewhere."
        )
    if target.ledger_number is None:
        if target.snapshot and not overwrite:
            raise OutputError(f"{target} is a table that batchcls did not make. {elsewhere}")
        return Ledger()
    ledger = read_ledger(ledger_file(target.root, target.ledger_number), overwrite)
    record = vars(ledger) if ledger.source else next(filter(None, target.changes()), {})
    is_same = record.get("source") == source.address or record.get("source_id") == source.id
    if not is_same and not overwrite:
        other = record.get("source", "which its lost ledger named")
        raise OutputError(f"{target} holds the rows of another table, {other}. {elsewhere}")
    return ledger


def _require_partitions(source: Snapshot, target: Target | None, wanted: Sequence[str]) -> None:
    """One that only OUT still has is a deletion to follow."""
    names = set(map(partition_of, [*source.files, *(target.files if target else ())]))
    for each in wanted:
        if not source.partition_columns:
            raise UsageError(f"{source} has no partitions. Drop {spelt('partitions')}.")
        if UNKNOWN not in names and not any(is_selected(name, each) for name in names):
            example = f", such as {max(names)}" if names else ""
            null = f" A null is spelt {NO_VALUE}." if any(NO_VALUE in n for n in names) else ""
            raise InputError(
                f"{spelt('partitions', each)} matches no file in {source}. Pass one of its "
                f"partitions{example}, or wait until it is written.{null}"
            )


def _require_whole_run(target: Target, wanted: Sequence[str]) -> None:
    reach = _Reach(wanted, set())
    if not all(reach.covers(partition_of(file)) for file in target.files):
        raise UsageError(
            f"All of {target} must be written again, with other columns or partitions. Run once "
            f"without {spelt('partitions')}."
        )


def _columns_changed(ledger: Ledger, source: Snapshot, read: list[str]) -> bool:
    """Whether files that are unchanged would now give other values. A new, empty column is fine."""
    for name in read:
        column = source.columns[name]
        if name in ledger.columns:
            if ledger.columns[name] != column.origin:
                return True
        elif any(source.stand_in(file, column) is not None for file in source.files):
            return True
    return False


def _empties_or_refills(ledger: Ledger, target: Target, columns: FileColumns) -> bool:
    """Whether a column that OUT cannot drop has left IN, or has come back."""
    return any(
        (name in ledger.output_ids) != (name in columns.output.names)
        for name in target.lasting_columns
    )


def _has_lost_columns(ledger: Ledger, target: Target) -> bool:
    """One that someone dropped from OUT, or dropped and added again, is empty in every row."""
    held = target.snapshot.columns if target.snapshot else {}
    return not ledger.output_ids.items() <= {name: each.id for name, each in held.items()}.items()


def _outdated(earlier: Labelling, recipe: Recipe, run: RunOptions) -> str | None:
    if run.new_only:  # These two choose the rows and columns, and not their labels.
        is_same = all(earlier.options.get(n) == recipe.options.get(n) for n in ("where", "keep"))
        return None if is_same else "options changed"
    if not recipe.has_same_options(earlier.model_id, earlier.options):
        return "options changed"
    if earlier.model_id != recipe.classifier.model_id:
        return "model changed"
    return "forced" if run.force else None


def _spoilt(ledger: Ledger, target: Target) -> set[str]:
    """The partitions that may not hold just the rows of their entries."""
    now = partition_digests(map(signature, target.files))
    written = {part for entry in ledger.entries.values() for part in entry.outputs.values()}
    unknown = (now.keys() | written) - ledger.partitions.keys()
    changed = {part for part, then in ledger.partitions.items() if now.get(part) != then}
    return unknown if not changed or target.was_only_compacted() else unknown | changed
