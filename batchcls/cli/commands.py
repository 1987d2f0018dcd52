"""The commands: what each takes, and the library function that it calls."""

import sys
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Annotated, Any

import typer

import batchcls
from batchcls.cli import summaries
from batchcls.cli.flags import command
from batchcls.cli.predicting import RANKED, predictions
from batchcls.curation.options import PickOptions, ReviewOptions
from batchcls.errors import UsageError
from batchcls.evaluation.options import PromotionOptions, TruthOptions
from batchcls.model.options import MODEL, THREADS, ColumnOptions, DecisionOptions, LabelOptions
from batchcls.options import COLUMNS, SWITCH, Option, one_of, several, text, whole
from batchcls.scoring.options import RunOptions
from batchcls.tables.options import Format, ReadOptions
from batchcls.training.settings import FITTING, PRECISION, TEACHER, Settings

Data = Annotated[
    list[str],
    typer.Argument(metavar="DATA...", help="Labelled rows: files, folders, globs, tables or URIs."),
]
Current = Annotated[str, typer.Argument(help="The .onnx file that jobs read: a path or a URI.")]
Handout = Annotated[
    str, typer.Argument(metavar="OUT", help="A .csv, .xlsx, .jsonl or .parquet file.")
]
FOR_REPORT = Option(COLUMNS, "Show this column, such as an id, beside the report's mistakes.")


@command(
    summaries.trained,
    Settings,
    ReadOptions,
    model=MODEL,
    overwrite=Option(SWITCH, "Replace an existing model."),
    keep=FOR_REPORT,
    config=Option(text("FILE"), "Settings as TOML; flags overrule them."),
    validation=Option(text("DATA"), "Default: rows held out of DATA.", FITTING),
    unlabelled=Option(text("IN"), "Rows for the teacher to label, as score reads them.", TEACHER),
    unlabelled_format=Option(one_of(Format), "Their --format.", TEACHER),
)
def train(data: Data, **options: Any) -> Any:
    """Fit a model on labelled rows, and export it."""
    return batchcls.train(data, **options)


@command(
    summaries.exported,
    model=MODEL,
    out=Option(text("FILE"), "Default: model.onnx in the model's folder."),
    precision=PRECISION,
    teacher=Option(SWITCH, "With the teacher, if the model has one.", default=True),
)
def export_onnx(**options: Any) -> Any:
    """Write the model as one self-contained ONNX file."""
    return batchcls.export_onnx(**options)


@command(
    summaries.scored,
    ColumnOptions,
    ReadOptions,
    LabelOptions,
    RunOptions,
    model=MODEL,
    threads=THREADS,
)
def score(
    source: Annotated[
        str,
        typer.Argument(
            metavar="IN", help="A file, folder or glob; a URI; or a Delta or Iceberg table."
        ),
    ],
    target: Annotated[
        str,
        typer.Argument(
            metavar="OUT",
            help="A folder or table that mirrors IN; or a .parquet, .csv, .xlsx or .jsonl file.",
        ),
    ],
    **options: Any,
) -> Any:
    """Label every row of IN and write OUT. Safe to kill and rerun."""
    _do_without_scipy()
    return batchcls.score(source, target, **options)


@command(
    summaries.evaluated,
    TruthOptions,
    ReadOptions,
    DecisionOptions,
    model=MODEL,
    keep=FOR_REPORT,
    report=Option(text("FILE"), "Write an HTML page."),
    threads=THREADS,
)
def evaluate(data: Data, **options: Any) -> Any:
    """Measure the exported model on labelled rows."""
    return batchcls.evaluate(data, **options)


@command(summaries.inspected, model=MODEL)
def inspect(**options: Any) -> Any:
    """Say what a model is: labels, settings, size and validation figures."""
    return batchcls.inspect(**options)


@command(
    summaries.predicted,
    DecisionOptions,
    model=MODEL,
    top_k=Option(whole(1), "Show so many of the best labels.", default=RANKED),
    explain=LabelOptions.declared()["explain"],
    threads=THREADS,
)
def predict(
    texts: Annotated[
        list[str] | None, typer.Argument(metavar="[TEXT]...", help="Default: each line of stdin.")
    ] = None,
    **options: Any,
) -> Iterator[Any]:
    """Label a text, or each line that is typed or piped in."""
    _do_without_scipy()
    yield from predictions(texts or [], **options)


@command(summaries.reviewed, ReviewOptions, ReadOptions)
def review(data: Data, target: Handout, **options: Any) -> Any:
    """Find the labels that are probably wrong."""
    return batchcls.review(data, target, **options)


@command(
    summaries.picked,
    PickOptions,
    ColumnOptions,
    ReadOptions,
    model=MODEL,
    labelled=Option(several(text("DATA")), "Pick no copy of a text in these. Repeatable."),
    threads=THREADS,
)
def pick(
    pool: Annotated[list[str], typer.Argument(metavar="POOL...", help="Unlabelled rows.")],
    target: Handout,
    **options: Any,
) -> Any:
    """Pick the rows that are most worth labelling next."""
    return batchcls.pick(pool, target, **options)


@command(
    summaries.promoted,
    PromotionOptions,
    TruthOptions,
    ReadOptions,
    holdout=Option(text("DATA"), "Labelled rows that neither model was trained on. Required."),
    trained_on=Option(several(text("DATA")), "Refuse a holdout that is among these. Repeatable."),
)
def promote(
    candidate: Annotated[str, typer.Argument(help="The new model's folder or .onnx file.")],
    current: Current,
    **options: Any,
) -> Any:
    """Replace CURRENT with CANDIDATE, unless that is worse."""
    if "holdout" not in options:
        raise UsageError("Pass --holdout, with labelled rows that neither model was trained on.")
    return batchcls.promote(candidate, current, **options)


@command(summaries.rolled_back, to=Option(text("ID"), "Any kept version. Default: the one before."))
def roll_back(current: Current, **options: Any) -> Any:
    """Restore the model that CURRENT replaced."""
    return SimpleNamespace(model_id=batchcls.roll_back(current, **options))


def _do_without_scipy() -> None:
    """numba imports it if it can, which takes a seventh of a short run."""
    sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]


COMMANDS = (train, predict, score, evaluate, review, pick, promote, roll_back, export_onnx, inspect)
