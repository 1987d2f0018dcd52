"""The review job: labelled rows, sorted by how likely their label is wrong."""

import os
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from batchcls.curation.options import ReviewOptions
from batchcls.curation.sheet import labels_of, write_sheet
from batchcls.extras import require_extra
from batchcls.model.columns import refuse_clashes
from batchcls.model.text.markup import visible_text
from batchcls.options import refuse_unknown
from batchcls.storage.location import Location
from batchcls.tables.handout import check_handout
from batchcls.tables.label_column import LabelSource
from batchcls.tables.labelled import read_labelled
from batchcls.tables.options import ReadOptions
from batchcls.tables.sources import source_name
from batchcls.training.settings import Settings

SUSPECT = 0.5


@dataclass(frozen=True, kw_only=True)
class ReviewSummary:
    rows: int
    rows_suspect: int
    rows_skipped: int
    rows_filtered: int
    rows_bad: int
    file: str
    seconds: float


def review(data: Any, target: str | os.PathLike[str], **options: Any) -> ReviewSummary:
    """Write the rows with a suggested label, the most suspect first, as `batchcls review` does."""
    started = time.monotonic()
    refuse_unknown(options, ReviewOptions, ReadOptions)
    chosen, output = ReviewOptions.among(options), Location.of(target)
    require_extra("train")
    check_handout(output, chosen.overwrite)
    source = LabelSource(chosen.label_column, chosen.label_separator)
    keep = [*chosen.keep, *chosen.text_columns, *source.columns] if chosen.keep else None
    rows = read_labelled(
        data, chosen.text_columns, source, ReadOptions.among(options), keep, output
    )
    names = [chosen.prefix + name for name in ("suggested_label", "suspicion")]
    refuse_clashes(rows.carried.column_names, names, source_name(data))
    if not chosen.keep_markup:
        rows = rows.with_texts(visible_text)

    from batchcls.curation.suspicion import suspect  # It needs the extra.

    found = suspect(rows, Settings.among(vars(chosen)))
    added = [labels_of(found.suggested, found.labels, found.is_multi_label), found.suspicion]
    table = pa.table([*rows.carried.columns, *added], [*rows.carried.column_names, *names])
    write_sheet(table.take(found.order), output, chosen.overwrite)
    return ReviewSummary(
        rows=len(table),
        rows_suspect=int(np.count_nonzero(found.suspicion > SUSPECT)),
        rows_skipped=rows.rows_skipped,
        rows_filtered=rows.rows_filtered,
        rows_bad=rows.bad_rows,
        file=str(output),
        seconds=round(time.monotonic() - started, 3),
    )
