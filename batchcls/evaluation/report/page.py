"""Filling the page's template."""

import re

import jinja2
import pyarrow as pa

from batchcls.evaluation.outcomes import Outcomes
from batchcls.evaluation.report import classes, confusion, diagram, learning, mistakes, trust
from batchcls.model.classifier import Classifier
from batchcls.model.file.description import choices
from batchcls.model.file.opening import ModelFile

# Control characters are not allowed in HTML, and a file name's stray bytes not in UTF-8.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def render_report(
    file: ModelFile,
    outcomes: Outcomes,
    source: str,
    share_trained_on: float = 0,
    kept: pa.Table | None = None,
) -> str:
    """The page loads nothing, runs no script, and its size does not grow with the rows.

    `kept` has the rows' columns by which a reader can find a mistake.
    """
    card, figures, bins = file.card, outcomes.figures(), outcomes.reliability()
    return TEMPLATES.get_template("page.html").render(
        file=file,
        card=card,
        source=source,
        choices=choices(Classifier(file)) if card.by_share else [],
        share_trained_on=share_trained_on,
        figures=figures,
        rows=len(outcomes.labelled),
        everything=trust.cut_at(outcomes, 0.0),
        is_multi_label=outcomes.is_multi_label,
        unseen=dict.fromkeys(outcomes.labels[len(card.labels) :]),
        fit=learning.judge_fit(card),
        curves=learning.curves(card),
        network=diagram.draw_network(card),
        classes=classes.class_table(card, outcomes),
        confusion=confusion.count_confusion(outcomes, len(card.labels)),
        calibration=trust.judge_calibration(bins, figures.calibration_error),
        reliability=trust.reliability_chart(bins),
        coverage=trust.coverage_chart(outcomes),
        cuts=[trust.cut_at(outcomes, threshold) for threshold in trust.THRESHOLDS],
        mistakes=mistakes.find_mistakes(outcomes, len(card.labels), kept),
        kept=kept.column_names if kept is not None else [],
        advice=trust.advise_threshold(outcomes),
    )


def _shorten(text: str, length: int = 80) -> str:
    return UNPRINTABLE.sub(" ", text[:length]) + "…" * (len(text) > length)


def _percent(share: float | None) -> str:
    if share is None:
        return "–"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def _count(number: int, noun: str = "") -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}" if noun else f"{number:,}"


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {"shorten": _shorten, "percent": _percent, "count": _count}
