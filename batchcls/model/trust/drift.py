"""Whether scored rows still look like the model's validation rows."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from batchcls.model.trust.tally import Measures, Tally

FEWEST_ROWS = 20  # Fewer say nothing about a partition.
SIZEABLE_ROWS = 50
CHANCE = 3.0  # Standard errors that a sample's mean may stray, on top of each margin.
MARGINS = Measures(strangeness=0.12, log_length=1.0, confidence=0.12)
MOST_BLANK, MIX_MARGIN = 0.5, 0.15


@dataclass(frozen=True)
class Baseline:
    """The validation rows: each measure's mean and deviation, and each label's predicted share."""

    rows: int
    means: Measures
    deviations: Measures
    labels: dict[str, float]

    @classmethod
    def measure(cls, measures: NDArray[np.float64], labels: dict[str, int]) -> "Baseline":
        return cls(
            measures.shape[1],
            Measures(*measures.mean(1).tolist()),
            Measures(*measures.std(1).tolist()),
            _shares(labels),
        )


@dataclass(frozen=True)
class Drift:
    alarms: list[str]
    label_mix: str | None


def is_nothing_known(tally: Tally) -> bool:
    return tally.rows_without_evidence == tally.rows >= SIZEABLE_ROWS


def compare(baseline: Baseline, tally: Tally) -> Drift:
    if is_nothing_known(tally):
        return Drift([f"the model knows no word in any of the {tally.rows:,} rows"], None)
    alarms = []
    if tally.rows >= FEWEST_ROWS and tally.rows_blank > MOST_BLANK * tally.rows:
        alarms.append(f"{tally.rows_blank / tally.rows:.0%} of the rows have no text")
    if tally.rows - tally.rows_blank >= FEWEST_ROWS:
        alarms += _shifts(baseline, tally)
    return Drift(alarms, _label_mix(baseline, tally))


def _shifts(baseline: Baseline, tally: Tally) -> list[str]:
    rows = tally.rows - tally.rows_blank
    then = baseline.means
    now = tally.sums * (1 / rows)
    noise = CHANCE * math.sqrt(1 / rows + 1 / baseline.rows)
    limit = MARGINS + baseline.deviations * noise
    alarms = []
    if now.strangeness - then.strangeness > limit.strangeness:
        alarms.append(
            f"{now.strangeness:.0%} of the text is unknown words, fragments or numbers, against "
            f"{then.strangeness:.0%} in validation: is it another language, or ids?"
        )
    if abs(now.log_length - then.log_length) > limit.log_length:
        alarms.append(
            f"a typical text has {2**now.log_length:.0f} tokens, "
            f"against {2**then.log_length:.0f} in validation"
        )
    if then.confidence - now.confidence > limit.confidence:
        alarms.append(
            f"mean confidence is {now.confidence:.2f}, against {then.confidence:.2f} in validation"
        )
    return alarms


def _label_mix(baseline: Baseline, tally: Tally) -> str | None:
    """Never an alarm: a busy day for one topic is what a classifier is there to show."""
    labelled = sum(tally.labels.values())
    if labelled < FEWEST_ROWS:
        return None
    now, then = _shares(tally.labels), baseline.labels
    changes = {label: abs(now.get(label, 0) - then.get(label, 0)) for label in now | then}
    label = max(changes, key=changes.__getitem__)
    if changes[label] <= MIX_MARGIN + CHANCE * 0.5 / math.sqrt(labelled):
        return None
    return (
        f"{label!r} is {now.get(label, 0):.0%} of the labels, "
        f"against {then.get(label, 0):.0%} in validation"
    )


def _shares(counts: dict[str, int]) -> dict[str, float]:
    total = sum(counts.values())
    return {label: count / total for label, count in counts.items() if count}
