"""The `batchcls` program: its commands, its signals and its exit codes."""

import gc
import io
import os
import signal
import sys
from contextlib import suppress
from types import FrameType
from typing import Annotated

import typer

from batchcls.cli import console
from batchcls.cli.evaluate import evaluate
from batchcls.cli.export_onnx import export_onnx
from batchcls.cli.inspect import inspect
from batchcls.cli.quick import QuickCommand, QuickGroup
from batchcls.cli.score import score
from batchcls.cli.train import train
from batchcls.errors import BatchclsError, OutputError

app = typer.Typer(
    cls=QuickGroup,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (train, export_onnx, score, evaluate, inspect):
    app.command(cls=QuickCommand)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("batchcls"))
        raise typer.Exit


@app.callback()
def _before(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Train a text classifier, then label millions of rows with it."""


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin at start-up.
    gc.set_threshold(200_000)  # Imports make many objects and no garbage.
    # A daemon may start us with either stream closed.
    sys.stdout, sys.stderr = sys.stdout or io.StringIO(), sys.stderr or io.StringIO()
    stopped_by: list[int] = []

    def stop(number: int, _: FrameType | None) -> None:
        if not stopped_by:  # A second signal must not cut the clean-up short.
            stopped_by.append(number)
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    try:
        code = app(standalone_mode=False)
    except BatchclsError as error:
        console.print_failure(str(error))
        if summary := getattr(error, "summary", None):
            with suppress(OutputError):
                console.print_summary(summary)
        code = error.exit_code
    except typer.TyperException as error:
        code = _report_usage(error)
    finally:
        console.stop()
    if stopped_by and code:
        console.print_failure(f"Stopped by {signal.Signals(stopped_by[0]).name}. Run it again.")
        code = 128 + stopped_by[0]
    sys.stdout.flush()
    sys.stderr.flush()
    # All files are closed. Tearing libraries down takes time, and could print after the summary.
    os._exit(code or 0)


def _report_usage(error: typer.TyperException) -> int:
    if message := error.format_message():  # Empty when the help has been shown instead.
        console.print_failure(f"{message.rstrip('.')}. See --help.")
    return error.exit_code
