"""Drift in a table, by partition."""

from collections import defaultdict
from collections.abc import Iterator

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
    """Of the rows that the run scored; or of a whole partition, if the model knows none of it."""
    scored: dict[str, Tally] = defaultdict(Tally)
    for (file, _), tally in zip(plan.scored.values(), tallies, strict=True):
        scored[judged_as(file)] += tally
    whole = defaultdict(Tally, scored)
    for key, file in plan.skipped.items():
        entry = plan.kept.entries[key]
        whole[judged_as(file)] += Tally(entry.rows, rows_unknown=entry.rows_without_evidence)
    for partition, tally in sorted(whole.items()):
        judged = tally if is_nothing_known(tally) else scored[partition]
        if drift := drift_of(partition, [(baseline, judged, True)], fail_on_drift):
            yield drift
