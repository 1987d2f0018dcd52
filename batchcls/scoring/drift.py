"""Whether a partition's rows are like those that the model learnt from."""

from batchcls.model.trust.drift import Baseline, compare, is_nothing_known
from batchcls.model.trust.tally import Tally
from batchcls.scoring.summary import PartitionDrift


def drift_of(
    partition: str, groups: list[tuple[Baseline, Tally, bool]], fail_on_drift: bool
) -> PartitionDrift | None:
    """For each model that scored rows there: its baseline, those rows, and whether it is in use."""
    alarms, label_mix, nothing_known = [], None, False
    for baseline, tally, is_current in groups:
        drift = compare(baseline, tally)
        alarms += drift.alarms
        label_mix = drift.label_mix if is_current else label_mix
        nothing_known |= is_nothing_known(tally)
    fails_run = nothing_known or (fail_on_drift and bool(alarms))
    return PartitionDrift(partition, alarms, label_mix, fails_run) if alarms or label_mix else None
