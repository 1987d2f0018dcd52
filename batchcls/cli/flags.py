"""Options that several commands share."""

from typing import Annotated, Any

import typer

from batchcls.model.options import DEFAULT_MODEL, MODEL_VARIABLE
from batchcls.tables.options import Format

INPUT = "Reading the input"
TRUST = "Confidence and drift"


def flag(name: str, panel: str | None, text: str, metavar: str | None = None) -> Any:
    return typer.Option(
        name, help=text, metavar=metavar or " ", rich_help_panel=panel, show_default=False
    )


ModelFlag = Annotated[
    str | None,
    flag("--model", None, f"The model. Default: ${MODEL_VARIABLE}, else {DEFAULT_MODEL}.", "PATH"),
]
QuietFlag = Annotated[bool, flag("--quiet", None, "Print only failures and the summary.")]
ThreadsFlag = Annotated[
    int | None, flag("--threads", None, "Cores to use. Default: all that were granted.", "N")
]
DataArgument = Annotated[
    str, typer.Argument(metavar="DATA", help="Labelled rows: a file, folder or glob; or a URI.")
]
TextColumnsFlag = Annotated[
    list[str] | None,
    flag("--text-column", INPUT, "The text's column. Repeat it to join several.", "NAME"),
]
LabelColumnFlag = Annotated[
    str | None, flag("--label-column", INPUT, "The label's column.", "NAME")
]
FormatFlag = Annotated[
    Format | None,
    flag("--format", INPUT, f"The layout, if not the extension's: {', '.join(Format)}.", "NAME"),
]
EncodingFlag = Annotated[
    str, flag("--encoding", INPUT, "For text files that are not UTF-8: gbk, utf-16, ...", "NAME")
]
MaxBadRowsFlag = Annotated[
    int, flag("--max-bad-rows", INPUT, "Set up to N malformed rows of a file aside.", "N")
]
MinConfidenceFlag = Annotated[
    float | None, flag("--min-confidence", TRUST, "Leave less confident rows unlabelled.", "P")
]
TargetPrecisionFlag = Annotated[
    float | None,
    flag("--target-precision", TRUST, "Pick --min-confidence to be right this often.", "P"),
]
