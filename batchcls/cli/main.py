"""The `batchcls` program: its commands, its signals and its exit codes."""

import gc
import io
import os
import platform
import sys
from contextlib import suppress
from typing import Annotated

import typer

from batchcls.cli import console
from batchcls.cli.commands import COMMANDS
from batchcls.cli.signals import Signals, farewell
from batchcls.errors import BatchclsError, OutputError
from batchcls.options import spell_as_flags

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in COMMANDS:
    app.command()(command)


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
    if (platform.system(), platform.machine()) == ("Linux", "x86_64"):  # Not every build has it.
        # Arrow's default allocator holds on to a fifth more memory, and is no faster.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "jemalloc")
    gc.set_threshold(1_000_000)  # Imports make many objects and no garbage.
    # A daemon may start us with either stream closed.
    sys.stdout, sys.stderr = sys.stdout or io.StringIO(), sys.stderr or io.StringIO()
    spell_as_flags()
    signals = Signals()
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
    if signals.received and code:
        console.print_failure(farewell(signals.received))
        code = 128 + signals.received
    gc.freeze()  # The process is ending, so a last collection would only take time.
    sys.exit(code or 0)


def _report_usage(error: typer.TyperException) -> int:
    if message := error.format_message():  # Empty when the help has been shown instead.
        console.print_failure(f"{message.rstrip('.')}. See --help.")
    return error.exit_code
