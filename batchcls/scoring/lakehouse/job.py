"""One run on a table: plan it, write the files and the ledger, and commit them together."""

import logging
import os
import secrets
from contextlib import ExitStack, closing, suppress
from dataclasses import replace

from batchcls.errors import BusyError, OutputError, UsageError
from batchcls.extras import require_extra
from batchcls.model.trust.tally import Tally
from batchcls.options import spelt
from batchcls.scoring.inputs import snapshot_opener
from batchcls.scoring.lakehouse.drift import find_drift, judged_as
from batchcls.scoring.lakehouse.files import NewFiles, Result
from batchcls.scoring.lakehouse.ledger import Entry, Labelling, Ledger, ledger_file, write_ledger
from batchcls.scoring.lakehouse.plan import Plan, make_plan, partition_digests, signature
from batchcls.scoring.lakehouse.target import Target
from batchcls.scoring.options import Orphans, RunOptions
from batchcls.scoring.recipe import FileColumns, Recipe
from batchcls.scoring.stream import label_files, unless_failed
from batchcls.scoring.summary import PlannedStep, ScoreSummary
from batchcls.storage.lakehouse import is_iceberg_name
from batchcls.storage.location import Location
from batchcls.storage.publishing import remove
from batchcls.tables.lakehouse.columns import field_id
from batchcls.tables.lakehouse.open import open_snapshot
from batchcls.tables.lakehouse.snapshot import Snapshot

log = logging.getLogger(__name__)


def score_table(
    given: str | os.PathLike[str], output: str | os.PathLike[str], recipe: Recipe, run: RunOptions
) -> ScoreSummary:
    if run.orphans == Orphans.KEEP:
        raise UsageError(
            "Rows that leave a table always leave its output, and stay in that one's history. "
            f"Drop {spelt('orphans')}."
        )
    target = _open_target(given, output, run.overwrite)
    source = open_snapshot(given)  # After OUT, or this run might undo one that saw a later IN.
    lasting = [name for name in target.lasting_columns if name in source.columns]
    columns = recipe.columns(source.schema, source, always=[*source.partition_columns, *lasting])
    plan = make_plan(source, target, columns, recipe, run)
    if run.dry_run:
        return ScoreSummary(plan=_steps(plan, target, columns), source_snapshot=source.version)
    if plan.is_idle:
        done = _summary(plan, [], recipe, run.fail_on_drift)
    else:
        done = _execute(plan, source, target, columns, recipe, run)
    return replace(
        done,
        rows_skipped=sum(plan.kept.entries[key].rows for key in plan.skipped),
        files_skipped=len(plan.skipped),
        source_snapshot=source.version,
    )


def _open_target(
    source: str | os.PathLike[str], output: str | os.PathLike[str], overwrite: bool
) -> Target:
    if is_iceberg_name(source) != is_iceberg_name(output):
        raise UsageError(
            "IN and OUT must be tables of one kind: both iceberg://CATALOG/namespace.table, or "
            "both paths or URIs for Delta. Or name one .parquet, .csv, .jsonl or .xlsx file as OUT."
        )
    if is_iceberg_name(output):
        require_extra("iceberg")
        from batchcls.scoring.lakehouse.iceberg import IcebergTarget

        return IcebergTarget(str(output))
    require_extra("delta")
    from batchcls.scoring.lakehouse.delta import DeltaTarget

    return DeltaTarget(Location.of(output), Location.of(source), overwrite)


def _execute(
    plan: Plan,
    source: Snapshot,
    target: Target,
    columns: FileColumns,
    recipe: Recipe,
    run: RunOptions,
) -> ScoreSummary:
    target.begin(source, columns.output, plan.removed, plan.replaces_all)
    files = [file for file, _ in plan.scored.values()]
    written, number = NewFiles(target, len(files)), secrets.randbits(53)  # Exact in any JSON.
    with ExitStack() as undo:
        undo.callback(written.discard)
        with closing(label_files(files, snapshot_opener(source, columns, recipe), recipe)) as rows:
            written.write(unless_failed(rows))
        summary = _summary(plan, written.results, recipe, run.fail_on_drift)
        failed = {drift.partition for drift in summary.drift if drift.fails_run}
        if run.fail_on_drift and not failed.isdisjoint(map(judged_as, files)):
            log.warning("Nothing was committed to %s.", target)
            return summary
        labelling = Labelling(recipe.classifier.model_id, recipe.options)
        undo.callback(_forget, target, number)
        ledger = _next_ledger(plan, source, target, labelling, written.results)
        write_ledger(ledger, ledger_file(target.root, number))
        record = vars(labelling) | {
            "source": source.address,
            "source_id": source.id,
            "snapshot": source.version,
            "partitions": list(run.partitions),
            "ledger": number,
        }
        added = [file for result in written.results for file in result.outputs]
        # From here on a failure may hide a commit that went through, and needs its files.
        undo_later = undo.pop_all()
    try:
        version = target.commit(added, record)
    except BusyError:
        undo_later.close()
        raise
    _forget(target, target.ledger_number)
    return replace(summary, orphans_deleted=plan.gone, output_snapshot=version)


def _forget(target: Target, number: int | None) -> None:
    if number is not None:
        with suppress(OutputError):
            remove(ledger_file(target.root, number))


def _next_ledger(
    plan: Plan, source: Snapshot, target: Target, labelling: Labelling, results: list[Result]
) -> Ledger:
    entries, labelling_key = dict(plan.kept.entries), labelling.key
    removed = set(plan.removed)
    files = [signature(file) for file in target.files if file not in removed]
    for (key, (file, _)), result in zip(plan.scored.items(), results, strict=True):
        outputs = {each.location.name: each.partition.name for each in result.outputs}
        partition = file.partition.name if file.partition else None
        tally = result.tally
        entries[key] = Entry(
            labelling_key, partition, tally.rows, outputs, tally.rows_without_evidence
        )
        files += [(part, name) for name, part in outputs.items()]
    labellings = plan.kept.labellings | {labelling_key: labelling}
    return Ledger(
        source.address,
        source.id,
        {name: column.origin for name, column in source.columns.items()},
        {field.name: field_id(field) for field in target.stored_schema},
        {entry.labelling: labellings[entry.labelling] for entry in entries.values()},
        entries,
        partition_digests(file for file in files if file[0] not in plan.spoilt),
    )


def _summary(
    plan: Plan, results: list[Result], recipe: Recipe, fail_on_drift: bool
) -> ScoreSummary:
    tallies = [result.tally for result in results]
    filtered = sum(result.filtered_rows for result in results)
    counts = ScoreSummary.of(sum(tallies, Tally()), 0, filtered, 0)
    drift = find_drift(plan, tallies, recipe.classifier.baseline, fail_on_drift)
    return replace(counts, files_scored=len(results), drift=list(drift))


def _steps(plan: Plan, target: Target, columns: FileColumns) -> list[PlannedStep]:
    gained = [] if plan.replaces_all else target.lacks(columns.output)
    return [
        *(PlannedStep("alter", str(target), f"gains {name}") for name in gained),
        *(PlannedStep("score", str(file.location), why) for file, why in plan.scored.values()),
        *(PlannedStep("skip", str(file.location), "up to date") for file in plan.skipped.values()),
        *(PlannedStep("delete", str(file.location), "out of date") for file in plan.removed),
    ]
