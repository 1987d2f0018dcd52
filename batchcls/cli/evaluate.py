"""`batchcls evaluate`."""

from typing import Annotated

import batchcls
from batchcls.cli import console
from batchcls.cli.flags import (
    DataArgument,
    EncodingFlag,
    FormatFlag,
    LabelColumnFlag,
    MaxBadRowsFlag,
    MinConfidenceFlag,
    ModelFlag,
    QuietFlag,
    TargetPrecisionFlag,
    TextColumnsFlag,
    ThreadsFlag,
    flag,
)
from batchcls.tables.options import ReadOptions


def evaluate(
    data: DataArgument,
    model: ModelFlag = None,
    report: Annotated[str | None, flag("--report", None, "Write an HTML page.", "FILE")] = None,
    text_columns: TextColumnsFlag = None,
    label_column: LabelColumnFlag = None,
    format: FormatFlag = None,
    encoding: EncodingFlag = ReadOptions.encoding,
    max_bad_rows: MaxBadRowsFlag = ReadOptions.max_bad_rows,
    min_confidence: MinConfidenceFlag = None,
    target_precision: TargetPrecisionFlag = None,
    threads: ThreadsFlag = None,
    quiet: QuietFlag = False,
) -> None:
    """Measure the exported model on labelled rows."""
    arguments = dict(locals())
    console.start(arguments.pop("quiet"))
    console.print_summary(batchcls.evaluate(**arguments))
