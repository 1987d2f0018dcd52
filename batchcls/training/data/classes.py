"""The classes of the labelled rows: whether they can be learnt, and how much each weighs."""

import difflib
import logging
import re
import statistics
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from batchcls.errors import InputError
from batchcls.evaluation.truth import is_multi_label, label_names, truth_matrix
from batchcls.options import spelt
from batchcls.tables.label_column import as_lists
from batchcls.tables.labelled import LabelledRows
from batchcls.training.settings import ClassWeight, Settings

log = logging.getLogger(__name__)

MOST_LABELS = 2_000
TINY_CLASS = 10
SEPARATORS = ",;|"
WORDY_BYTES = 25
SLIP_LIKENESS = 0.8
DISPUTED_SHARE = 0.01  # Of the texts. Short ones get different labels by chance.
_LIST = re.compile(r"""\[(['"].*['"]|\d.*,.*\d)\]""")


def listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(repr(name[:60]) for name in names[:most]) + more


def checked_labels(column: pa.Array, settings: Settings) -> list[str]:
    labels, name = label_names(column), settings.label_column
    if settings.label_separator is None and not is_multi_label(column):
        _refuse_several_in_a_cell(labels, name)
    if len(column) >= 2 * TINY_CLASS and len(labels) > len(column) / 2 and _are_wordy(labels):
        raise InputError(
            f"Column {name!r} holds texts, not labels: most rows have one of their own. "
            f"Check {spelt('label_column')} and {spelt('text_columns')}."
        )
    if len(labels) < 2:
        raise InputError(
            f"Column {name!r} has only one class, or none: {listed(labels)}. "
            f"Add rows of another, or check {spelt('label_column')}."
        )
    if len(labels) > MOST_LABELS:
        raise InputError(
            f"Column {name!r} has {len(labels):,} different labels, and the limit is "
            f"{MOST_LABELS:,}. Check that {spelt('label_column')} names the labels, not ids or "
            "texts."
        )
    return labels


def _refuse_several_in_a_cell(labels: list[str], name: object) -> None:
    """A separator between labels that also stand elsewhere, or a list as a program writes it."""
    for separator in SEPARATORS:
        cells = {label: set(map(str.strip, label.split(separator))) for label in labels}
        counts = Counter(part for parts in cells.values() for part in parts)
        for label, parts in cells.items():
            recurs = len(parts) > 1 and all(counts[part] > 1 for part in parts)
            if (recurs and not parts.isdisjoint(cells)) or _LIST.fullmatch(label):
                raise InputError(
                    f"Column {name!r} seems to hold several labels in a cell, as in "
                    f"{label[:60]!r}. Pass {spelt('label_separator', separator)} to split them, or "
                    f"{spelt('label_separator', '')} if that is one label."
                )


def _are_wordy(labels: list[str]) -> bool:
    return statistics.median(len(label.encode()) for label in labels) > WORDY_BYTES


def warn_about_rows(rows: LabelledRows, labels: list[str]) -> None:
    text_bytes = pc.mean(pc.binary_length(rows.texts)).as_py()
    if _are_wordy(labels) and statistics.mean(map(len, labels)) > text_bytes:
        log.warning(
            "The labels are longer than the texts. Check that %s and %s are not swapped.",
            *(spelt("label_column"), spelt("text_columns")),
        )
    if is_multi_label(rows.labels):
        return
    hashes = [hash(text) for chunk in rows.texts.chunks for text in chunk.to_pylist()]
    table = pa.table({"text": hashes, "label": rows.labels})
    counts = table.group_by("text").aggregate([("label", "count_distinct")])[1].to_numpy()
    if (disputed := int((counts > 1).sum())) >= DISPUTED_SHARE * len(counts):
        log.warning(
            "%s texts are repeated with different labels, but a text gets only one. If it can "
            "have several, put them in one row, and pass %s.",
            *(f"{disputed:,}", spelt("label_separator")),
        )


def _slips(labels: list[str], sizes: NDArray[np.int64]) -> list[str]:
    """Those that differ only in case, spacing or punctuation, or a rare one by a letter or two."""
    keys = [re.sub(r"[\s_.-]+(?=\D|$)", "", label.casefold()) for label in labels]
    counts = Counter(keys)
    alike = [label for label, key in zip(labels, keys, strict=True) if key and counts[key] > 1]
    for label, key, size in zip(labels, keys, sizes, strict=True):
        if size < TINY_CLASS and key.isalpha():
            larger = {keys[n]: labels[n] for n in np.flatnonzero(sizes >= 4 * size)}
            for near in difflib.get_close_matches(key, larger, 1, SLIP_LIKENESS):
                alike += [label, larger[near]]
    return list(dict.fromkeys(alike))


def warn_about_classes(labels: list[str], sizes: NDArray[np.int64]) -> None:
    if alike := _slips(labels, sizes):
        log.warning(
            "These labels differ only in case or by a slip, and stay separate: %s.", listed(alike)
        )
    if tiny := [label for label, size in zip(labels, sizes, strict=True) if size < TINY_CLASS]:
        log.warning("These classes are tiny, with under %d rows: %s.", TINY_CLASS, listed(tiny))


def validation_truth(
    column: pa.Array, training: pa.Array, labels: list[str]
) -> tuple[sparse.csr_array, list[str]]:
    if is_multi_label(column) and not is_multi_label(training):
        raise InputError(
            f"{spelt('validation')} has lists of labels, but the data has not. Make them agree."
        )
    if is_multi_label(training):
        column = as_lists(column, set(labels))
    truth, names = truth_matrix(column, labels)
    if unseen := names[len(labels) :]:
        log.warning(
            f"These labels are only in {spelt('validation')}, and count as wrong: %s.",
            listed(unseen),
        )
    return truth, names


def class_weights(sizes: NDArray[np.int64], choice: ClassWeight) -> NDArray[np.float32]:
    if choice == ClassWeight.NONE:
        return np.ones(len(sizes), np.float32)
    weights: NDArray[np.float32] = (sizes.mean() / sizes).astype(np.float32)
    return weights
