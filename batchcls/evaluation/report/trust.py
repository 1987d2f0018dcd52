"""What confidence is worth: reliability, and precision against coverage."""

import math
from dataclasses import dataclass

from batchcls.evaluation.outcomes import Bin, Outcomes
from batchcls.evaluation.report.chart import Axis, Chart, Finding, Line
from batchcls.model.trust.precision import PrecisionCurve

THRESHOLDS = (0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
SMALL_ERROR = 0.03
FEWEST_ROWS, FEWEST_KEPT = 100, 20
PRECISION_GOALS = (0.95, 0.9, 0.8)
CHANCE_MARGIN = 1.5  # Over ten bins, chance seldom exceeds its own mean by half.


@dataclass(frozen=True)
class Cut:
    min_confidence: float
    rows: int
    coverage: float
    precision: float | None


def cut_at(outcomes: Outcomes, min_confidence: float) -> Cut:
    kept = outcomes.labelled & (outcomes.confidence >= min_confidence)
    precision = float(outcomes.credit[kept].mean()) if kept.any() else None
    return Cut(min_confidence, int(kept.sum()), float(kept.mean()), precision)


def advise_threshold(outcomes: Outcomes) -> Finding:
    """The lowest of the usual thresholds at which most labels are right."""
    cuts = [cut_at(outcomes, threshold) for threshold in (0.0, *THRESHOLDS)]
    telling = [cut for cut in cuts if cut.rows >= FEWEST_KEPT and cut.precision is not None]
    for goal in PRECISION_GOALS:
        for cut in telling:
            if (cut.precision or 0) >= goal:
                flag = (
                    f"--min-confidence {cut.min_confidence}"
                    if cut.min_confidence
                    else "no threshold"
                )
                headline = f"With {flag}, {cut.precision:.0%} of the labels are right"
                return Finding(headline, f"That labels {cut.coverage:.0%} of these rows.")
    return Finding(
        f"No threshold makes {min(PRECISION_GOALS):.0%} of the labels right",
        "More or better labels are the remedy: see batchcls review and batchcls pick.",
        is_warning=True,
    )


def coverage_chart(outcomes: Outcomes) -> Chart:
    labelled = outcomes.labelled
    curve = PrecisionCurve.measure(
        outcomes.confidence[labelled], outcomes.credit[labelled], len(labelled)
    )
    points = [
        (rows / curve.total, correct / rows)
        for rows, correct in zip(curve.rows, curve.correct, strict=True)
    ]
    return Chart(
        "Precision against coverage",
        Axis.of_shares("Rows labelled, most confident first", [0]),
        Axis.of_shares("Precision", [precision for _, precision in points]),
        [Line("Precision", points)],
    )


def reliability_chart(bins: list[Bin]) -> Chart:
    points = [(part.confidence, part.accuracy) for part in bins]
    shares = [share for point in points for share in point]
    x, y = Axis.of_shares("Confidence", shares), Axis.of_shares("Share that was right", shares)
    ideal = Line("Ideal", [(tick, tick) for tick in x.ticks], "guide")
    return Chart("Reliability", x, y, [ideal, Line("Rows, in equal groups", points)])


def judge_calibration(bins: list[Bin], error: float) -> Finding:
    if not bins:
        return Finding("No row was labelled", "There is no confidence to check.", is_warning=True)
    rows = sum(part.rows for part in bins)
    facts = f"Confidence is {100 * error:.1f} points from the share that was right, on average."
    chance = CHANCE_MARGIN * sum(map(_rows_off_by_chance, bins)) / rows
    if rows < FEWEST_ROWS or SMALL_ERROR < error <= chance:
        return Finding("Too few rows to tell", f"{facts} With so few, that may be chance.")
    if error <= SMALL_ERROR:
        return Finding("Confidence can be taken at its word", facts)
    excess = sum(part.rows * (part.confidence - part.accuracy) for part in bins) / rows
    leaning = "Overconfident" if excess > 0 else "Underconfident"
    is_one_sided = abs(excess) > error / 2
    return Finding(
        f"{leaning} on these rows" if is_one_sided else "Confidence errs in both directions",
        f"{facts} Choose a threshold by the precision that it gives, not by its face value.",
        is_warning=True,
    )


def _rows_off_by_chance(part: Bin) -> float:
    """The mean absolute deviation of the bin's right rows, were its confidence exact."""
    variance = part.rows * part.confidence * max(1 - part.confidence, 0)
    return math.sqrt(2 / math.pi * variance)
