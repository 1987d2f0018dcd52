"""A batch text classifier for data platforms. `docs/python.md` describes this interface."""

import logging
import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from batchcls.errors import (
    BatchclsError,
    BusyError,
    InputError,
    MissingExtraError,
    ModelError,
    OutputError,
    UsageError,
)

if TYPE_CHECKING:
    from batchcls.curation.pick import PickSummary, pick
    from batchcls.curation.review import ReviewSummary, review
    from batchcls.evaluation.job import evaluate
    from batchcls.evaluation.summary import EvaluationSummary
    from batchcls.model.classifier import Classifier
    from batchcls.model.file.description import Description, inspect
    from batchcls.promotion import PromotionSummary, promote, roll_back
    from batchcls.scoring.job import score
    from batchcls.scoring.summary import DriftError, FilesFailedError, ScoreSummary
    from batchcls.training.export.job import export_onnx
    from batchcls.training.job import train
    from batchcls.training.summary import ExportSummary, TrainSummary

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads it once, when first imported.
logging.getLogger(__name__).addHandler(logging.NullHandler())

# Each name is imported on first use, so that `import batchcls` costs next to nothing.
_HOMES = {
    "Classifier": "model.classifier",
    "Description": "model.file.description",
    "DriftError": "scoring.summary",
    "EvaluationSummary": "evaluation.summary",
    "ExportSummary": "training.summary",
    "FilesFailedError": "scoring.summary",
    "PickSummary": "curation.pick",
    "PromotionSummary": "promotion",
    "ReviewSummary": "curation.review",
    "ScoreSummary": "scoring.summary",
    "TrainSummary": "training.summary",
    "evaluate": "evaluation.job",
    "export_onnx": "training.export.job",
    "inspect": "model.file.description",
    "pick": "curation.pick",
    "promote": "promotion",
    "review": "curation.review",
    "roll_back": "promotion",
    "score": "scoring.job",
    "train": "training.job",
}

__all__ = [
    "BatchclsError",
    "BusyError",
    "Classifier",
    "Description",
    "DriftError",
    "EvaluationSummary",
    "ExportSummary",
    "FilesFailedError",
    "InputError",
    "MissingExtraError",
    "ModelError",
    "OutputError",
    "PickSummary",
    "PromotionSummary",
    "ReviewSummary",
    "ScoreSummary",
    "TrainSummary",
    "UsageError",
    "evaluate",
    "export_onnx",
    "inspect",
    "pick",
    "promote",
    "review",
    "roll_back",
    "score",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
