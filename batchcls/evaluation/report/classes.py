"""Each class's size, precision and recall."""

from dataclasses import dataclass

from batchcls.evaluation.outcomes import Outcomes
from batchcls.model.file.card import Card

MOST_CLASSES = 100


@dataclass(frozen=True)
class ClassRow:
    """A figure is None where no row defines it."""

    label: str
    trained_on: int
    support: int
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True)
class ClassTable:
    rows: list[ClassRow]
    left_out: int


def class_table(card: Card, outcomes: Outcomes) -> ClassTable:
    """Largest first. Of too many classes, the largest and the weakest are kept."""
    sizes = dict(zip(card.labels, card.training.class_sizes, strict=True))
    times_given = outcomes.predicted.sum(0)
    rows = [
        ClassRow(
            label,
            sizes.get(label, 0),
            figures.support,
            figures.precision if given else None,
            figures.recall if figures.support else None,
            figures.f1 if given or figures.support else None,
        )
        for (label, figures), given in zip(outcomes.classes().items(), times_given, strict=True)
    ]
    rows.sort(key=lambda row: (-row.support, -row.trained_on))
    half = MOST_CLASSES // 2
    weakest = set(sorted(rows[half:], key=lambda row: (row.f1 is None, row.f1))[:half])
    shown = rows[:half] + [row for row in rows[half:] if row in weakest]
    return ClassTable(shown, len(rows) - len(shown))
