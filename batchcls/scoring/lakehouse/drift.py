"""Drift in a table, which is judged by the rows that a run scores."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from batchcls.model.trust.drift import Baseline, is_nothing_known
from batchcls.model.trust.tally import Tally
from batchcls.scoring.drift import drift_of
from batchcls.scoring.lakehouse.plan import Plan
from batchcls.scoring.summary import PartitionDrift
from batchcls.tables.lakehouse.snapshot import DataFile


def judged_as(file: DataFile) -> str:
    return (file.partition and file.partition.name) or "."


def find_drift(
    plan: Plan, tallies: list[Tally], baseline: Baseline, fail_on_drift: bool
) -> Iterator[PartitionDrift]:
    """Whether the model knows nothing is asked of a whole partition, so a retry cannot hide it."""
    scored: dict[str, Tally] = defaultdict(Tally)
    for (file, _), tally in zip(plan.scored.values(), tallies, strict=True):
        scored[judged_as(file)] += tally
    whole = defaultdict(Tally, scored)
    for key, file in plan.skipped.items():
        entry = plan.kept.entries[key]
        whole[judged_as(file)] += Tally(entry.rows, rows_unknown=entry.rows_unread)
    for partition, tally in sorted(whole.items()):
        is_unknown = is_nothing_known(tally)
        judged = tally if is_unknown else scored[partition]
        if drift := drift_of(partition, [(baseline, judged, True)], fail_on_drift):
            yield replace(drift, fails_run=drift.fails_run and (is_unknown or fail_on_drift))
