"""`batchcls inspect`."""

import batchcls
from batchcls.cli import console
from batchcls.cli.flags import ModelFlag, QuietFlag


def inspect(model: ModelFlag = None, quiet: QuietFlag = False) -> None:
    """Say what a model is: labels, settings, size and validation figures."""
    console.start(quiet)
    console.print_summary(batchcls.inspect(model))
