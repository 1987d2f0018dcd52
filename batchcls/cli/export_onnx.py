"""`batchcls export-onnx`."""

from typing import Annotated

import batchcls
from batchcls.cli import console
from batchcls.cli.flags import ModelFlag, QuietFlag, flag
from batchcls.training.settings import Precision


def export_onnx(
    model: ModelFlag = None,
    out: Annotated[
        str | None, flag("--out", None, "Default: model.onnx in the model's folder.", "FILE")
    ] = None,
    precision: Annotated[
        Precision,
        flag("--precision", None, "int8 (the default, and the fastest) or float32.", "NAME"),
    ] = Precision.INT8,
    quiet: QuietFlag = False,
) -> None:
    """Write the model as one self-contained ONNX file."""
    console.start(quiet)
    console.print_summary(batchcls.export_onnx(model, out=out, precision=precision))
