"""The export job: a model folder's weights as one self-contained file."""

import os
import time

from batchcls.errors import ModelError, OutputError, UsageError
from batchcls.extras import require_extra
from batchcls.model.file.opening import MODEL_FILE, ModelFile, read_model
from batchcls.options import SWITCH, spelt
from batchcls.storage.location import Location
from batchcls.storage.publishing import output_errors, publish
from batchcls.training.checkpoint import Checkpoint
from batchcls.training.model_folder import ModelFolder
from batchcls.training.settings import PRECISION
from batchcls.training.summary import ExportSummary


def export_onnx(
    model: str | os.PathLike[str] | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    precision: str | None = None,
    teacher: bool | None = None,
) -> ExportSummary:
    """Write the folder's `model.onnx` again, or `out`, as `batchcls export-onnx` does."""
    started = time.monotonic()
    chosen = PRECISION.values.checked(precision or PRECISION.default, spelt("precision"))
    require_extra("train")
    folder = ModelFolder(model)
    exported = folder.exported()
    checkpoint = Checkpoint.load(folder.checkpoint_of(exported))
    if teacher is not None and not SWITCH.checked(teacher, spelt("teacher")):
        checkpoint = checkpoint.without_teacher()
    target, replaced = (folder.location / MODEL_FILE, None) if out is None else _replaceable(out)

    from batchcls.training.export.conversion import convert  # Only now is TensorFlow worth it.

    conversion = convert(checkpoint, chosen, [file for file in (replaced, exported) if file])
    if out is None:
        with folder.locked():
            if folder.checkpoint_of(folder.exported()).name != checkpoint.name:
                raise OutputError(f"{folder.location} was retrained meanwhile. Export again.")
            publish(target, conversion.file.content)
    else:
        publish(target, conversion.file.content)
    return conversion.summary(target, time.monotonic() - started)


def _replaceable(out: str | os.PathLike[str]) -> tuple[Location, ModelFile | None]:
    """The place, and the model that is there."""
    target = Location.of(out)
    with output_errors(target):
        kind = target.kind()
    if kind == "folder" or os.fspath(out).endswith("/"):
        raise UsageError(f"{target} is a folder. Pass a file's name as {spelt('out')}.")
    try:
        return target, read_model(out)
    except ModelError:
        if kind == "missing" or target.name.endswith(".onnx"):
            return target, None
        raise OutputError(
            f"{target} exists and is no model. Pass another {spelt('out')}."
        ) from None
