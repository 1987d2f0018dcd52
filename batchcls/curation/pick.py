"""The picking job: from any number of unlabelled rows, those most worth labelling."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from batchcls.curation.choice import Candidates, doubt_of, most_varied
from batchcls.curation.options import PickOptions
from batchcls.curation.sheet import labels_of, write_sheet
from batchcls.errors import InputError
from batchcls.evaluation.copies import Fingerprints, fingerprints
from batchcls.model.classifier import Classifier
from batchcls.model.columns import refuse_clashes
from batchcls.model.options import ColumnOptions, DecisionOptions
from batchcls.options import refuse_unknown, spelt
from batchcls.parallel import ordered_map
from batchcls.progress import report_progress
from batchcls.storage.location import Location
from batchcls.tables.columns import join_text, resolve_columns
from batchcls.tables.handout import check_handout
from batchcls.tables.label_column import LabelSource
from batchcls.tables.labelled import no_row_taken, read_aside
from batchcls.tables.nesting import without_views
from batchcls.tables.options import ReadOptions
from batchcls.tables.sources import open_all, source_name

ALONE = DecisionOptions(teacher_share=0)


@dataclass(frozen=True, kw_only=True)
class PickSummary:
    rows: int
    rows_read: int
    rows_unknown: int
    rows_filtered: int
    rows_bad: int
    file: str
    model_id: str
    seconds: float


def pick(
    pool: Any,
    target: str | os.PathLike[str],
    *,
    model: Classifier | str | os.PathLike[str] | None = None,
    threads: int | None = None,
    labelled: Any = None,
    **options: Any,
) -> PickSummary:
    """Write the rows to label next, with an empty label column, as `batchcls pick` does."""
    started = time.monotonic()
    refuse_unknown(options, PickOptions, ColumnOptions, ReadOptions)
    chosen, columns = PickOptions.among(options), ColumnOptions.among(options)
    classifier, output = Classifier.of(model, threads), Location.of(target)
    check_handout(output, chosen.overwrite)
    names = [chosen.prefix + name for name in ("suggested_label", "suggested_confidence")]
    stream = _Pool(pool, classifier, columns, ReadOptions.among(options), names, output)
    candidates = Candidates(chosen.rows, stream.fingerprints_of(labelled))
    for batch, texts, doubt in ordered_map(stream.judged, stream.batches(), classifier.threads):
        stream.unknown += int(np.isnan(doubt).sum())
        candidates.offer(batch, texts, doubt)
    if stream.filtered and not stream.read:
        raise no_row_taken(stream.filtered, source_name(pool))
    if not (best := candidates.best()):
        raise InputError(
            f"{source_name(pool)} has no new text that the model can read. Check "
            f"{spelt('text_columns')} and {spelt('model')}."
        )
    verdict = classifier.judge_read(best.texts, ALONE)
    rows = most_varied(verdict, chosen.rows)
    card, table = classifier.file.card, best.rows.take(rows)
    taken = {name.strip().casefold() for name in table.column_names}
    for name in LabelSource(card.label_column).columns:
        if name.strip().casefold() not in taken:
            table = table.append_column(name, pa.nulls(len(table), pa.string()))
    suggested = labels_of(
        verdict.predicted[rows], pa.array(classifier.labels), card.rule.is_multi_label
    )
    table = table.append_column(names[0], suggested)
    table = table.append_column(names[1], pa.array(verdict.decision.confidence[rows]))
    write_sheet(table, output, chosen.overwrite)
    return PickSummary(
        rows=len(table),
        rows_read=stream.read,
        rows_unknown=stream.unknown,
        rows_filtered=stream.filtered,
        rows_bad=stream.bad,
        file=str(output),
        model_id=classifier.model_id,
        seconds=round(time.monotonic() - started, 3),
    )


@dataclass
class _Pool:
    data: Any
    classifier: Classifier
    columns: ColumnOptions
    reading: ReadOptions
    added: list[str]
    output: Location
    read: int = 0
    unknown: int = 0
    filtered: int = 0
    bad: int = 0

    def batches(self) -> Iterator[tuple[pa.RecordBatch, pa.StringArray]]:
        wanted = self.columns.text_columns or self.classifier.text_columns
        for table in open_all(self.data, self.reading, wanted, self.output):
            texts = resolve_columns(table.schema, wanted, table.location, "text_columns")
            keep = self.columns.keep or table.schema.names
            kept = resolve_columns(table.schema, keep, table.location, "keep")
            refuse_clashes(kept, self.added, table.location)
            for batch in table.batches([*kept, *texts]):
                self.read += len(batch)
                report_progress("Rows read", self.read)
                yield without_views(batch), join_text(batch, texts, table.location)
            self.filtered += table.filtered_rows
            self.bad += len(table.bad_rows)

    def judged(
        self, rows: tuple[pa.RecordBatch, pa.StringArray]
    ) -> tuple[pa.RecordBatch, pa.StringArray, Any]:
        texts = self.classifier.as_read(rows[1])
        return rows[0], texts, doubt_of(self.classifier.judge_read(texts, ALONE))

    def fingerprints_of(self, labelled: Any) -> Fingerprints:
        if labelled is None:
            return np.zeros(0, np.uint64)
        choices = [self.columns.text_columns, self.classifier.text_columns]
        texts = read_aside(labelled, list(filter(None, choices)), self.reading, self.output)
        return fingerprints(pa.chunked_array(map(self.classifier.as_read, texts), pa.string()))
