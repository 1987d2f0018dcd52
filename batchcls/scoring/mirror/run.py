"""Carrying out a plan, in the one order that leaves every `_SUCCESS` true at every moment."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from batchcls.model.classifier import Classifier
from batchcls.model.trust.tally import Tally
from batchcls.scoring.bad_rows import bad_rows_file
from batchcls.scoring.drift import drift_of
from batchcls.scoring.inputs import file_opener
from batchcls.scoring.mirror.markers import Markers
from batchcls.scoring.mirror.one_table import make_one_table
from batchcls.scoring.mirror.outputs import score_files
from batchcls.scoring.mirror.plan import Plan
from batchcls.scoring.mirror.receipts import Receipt
from batchcls.scoring.recipe import Recipe
from batchcls.scoring.stream import Failure
from batchcls.scoring.summary import FailedFile, PartitionDrift, ScoreSummary
from batchcls.storage.folders import folder_of, folders_above, map_requests, with_folders_above
from batchcls.storage.location import Location
from batchcls.storage.publishing import remove


@dataclass(frozen=True)
class Outcome:
    scored: list[Receipt]
    failures: list[FailedFile]
    drift: list[PartitionDrift]
    deleted: set[str]
    retyped: int


def execute(plan: Plan, recipe: Recipe, fail_on_drift: bool) -> Outcome:
    root = plan.mirror.root
    map_requests(root, remove, [root / leftover for leftover in plan.survey.leftovers])
    markers = Markers(plan.mirror, plan.survey.marked_folders)
    markers.withdraw(
        map(folder_of, [*(task.relative for task in plan.tasks), *plan.orphans.delete])
    )
    markers.withdraw(plan.incomplete)
    if plan.unfinished:
        markers.withdraw_enclosing()
    # An unfinished partition stays as it is, marker included; the tree above it is incomplete.
    outermost = (f for f in plan.unfinished if plan.unfinished.keys().isdisjoint(folders_above(f)))
    markers.withdraw(folder_of(folder) for folder in outermost if folder)

    outcomes = score_files(plan.tasks, file_opener(plan.mirror.listing.files, recipe), recipe)
    scored = {output: each for output, each in outcomes.items() if isinstance(each, Receipt)}
    failed = {output: each for output, each in outcomes.items() if isinstance(each, Failure)}
    incomplete = set(map(folder_of, failed)) | plan.unfinished.keys()
    incomplete |= plan.incomplete

    deleted = set(_delete_orphans(plan, incomplete))
    incomplete |= {folder_of(output) for output in set(plan.orphans.delete) - deleted}

    present = {out: r for out, r in plan.survey.receipts.items() if out not in deleted} | scored
    retyped = make_one_table(plan.mirror, present, recipe)

    drift = _find_drift(plan.skipped | scored, recipe.classifier, fail_on_drift)
    drifted = {folder for folder, found in drift.items() if found.fails_run}
    markers.withdraw(drifted)
    markers.restore(incomplete | drifted)

    failures = [
        FailedFile(str(plan.mirror.sources[output].location), each.message)
        for output, each in failed.items()
    ]
    return Outcome(
        list(scored.values()), plan.refused + failures, list(drift.values()), deleted, retyped
    )


def _find_drift(
    receipts: dict[str, Receipt], classifier: Classifier, fail_on_drift: bool
) -> dict[str, PartitionDrift]:
    """The partitions about which there is something to say, by folder, from their receipts."""
    partitions: dict[str, dict[str, list[Receipt]]] = defaultdict(lambda: defaultdict(list))
    for output, receipt in sorted(receipts.items()):
        partitions[folder_of(output)][receipt.model_id].append(receipt)
    found = {}
    for folder, by_model in partitions.items():
        # Each model knows other words, so what --new-only kept is held to its own baseline.
        groups = []
        for model_id, group in by_model.items():
            is_current = model_id == classifier.model_id
            baseline = classifier.baseline if is_current else group[0].baseline
            groups.append(
                (baseline, sum((receipt.tally for receipt in group), Tally()), is_current)
            )
        if drift := drift_of(folder or ".", groups, fail_on_drift):
            found[folder] = drift
    return found


def _delete_orphans(plan: Plan, incomplete: set[str]) -> list[str]:
    """An orphan stays until whatever may stand in for it has been scored."""
    mirror = plan.mirror
    safe = mirror.folders - incomplete
    deleted = [out for out in plan.orphans.delete if not incomplete or folder_of(out) in safe]
    map_requests(mirror.root, _remove_output, [mirror.root / output for output in deleted])
    if mirror.root.is_local:
        for folder in sorted(with_folders_above(map(folder_of, deleted)), reverse=True):
            if folder not in mirror.folders and mirror.listing.covers(folder):
                with suppress(OSError):  # It still holds something.
                    Path((mirror.root / folder).path).rmdir()
    return deleted


def _remove_output(output: Location) -> None:
    remove(bad_rows_file(output))
    remove(output)


def summarize_result(plan: Plan, result: Outcome) -> ScoreSummary:
    counts = ScoreSummary.of(
        sum((receipt.tally for receipt in result.scored), Tally()),
        sum(receipt.empty_rows for receipt in result.scored),
        sum(receipt.filtered_rows for receipt in result.scored),
        sum(receipt.bad_rows for receipt in result.scored),
    )
    return replace(
        counts,
        rows_skipped=sum(receipt.tally.rows for receipt in plan.skipped.values()),
        files_scored=len(result.scored),
        files_skipped=len(plan.skipped),
        files_failed=len(result.failures),
        files_retyped=result.retyped,
        orphans_deleted=len(result.deleted),
        orphans_kept=len(plan.orphans.keep) + len(plan.orphans.delete) - len(result.deleted),
        failures=result.failures,
        drift=result.drift,
    )
