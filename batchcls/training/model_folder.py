"""The model folder, whose commit point is `model.onnx`."""

import os
from contextlib import AbstractContextManager, ExitStack

import pyarrow.fs as pafs

from batchcls.errors import ModelError, OutputError, UsageError
from batchcls.model.file.opening import MODEL_FILE, ModelFile, read_model
from batchcls.model.options import model_path
from batchcls.options import spelt
from batchcls.storage.location import Location
from batchcls.storage.locks import locking_file
from batchcls.storage.publishing import is_temporary, output_errors, publishing, remove
from batchcls.training.checkpoint import PREFIX, SUFFIX, Checkpoint

VOCABULARY_FILE, REPORT_FILE = "vocab.txt", "report.html"
FILES = (MODEL_FILE, VOCABULARY_FILE, REPORT_FILE)
CHECKPOINT_LENGTH = len(PREFIX) + 16 + len(SUFFIX)


class ModelFolder:
    def __init__(self, model: str | os.PathLike[str] | None) -> None:
        self._given = model_path(model)
        self.location = Location.of(self._given)
        with output_errors(self.location, "open"):
            kind = self.location.kind()
        if kind == "file" or (kind == "missing" and self.location.name.endswith(".onnx")):
            raise UsageError(
                f"{self.location} names a file. Pass the model's folder as {spelt('model')}."
            )

    def locked(self) -> AbstractContextManager[None]:
        return locking_file(self.location / MODEL_FILE)

    def refuse_to_replace(self) -> None:
        names = self._names()
        if present := [name for name in FILES if name in names]:
            raise OutputError(
                f"{self.location / present[0]} already exists. "
                f"Pass {spelt('overwrite', True)} to replace the model, or another "
                f"{spelt('model')}."
            )

    def exported(self) -> ModelFile | None:
        """`model.onnx`, unless it is lost or damaged and only one checkpoint could have made it."""
        try:
            return read_model(self._given)
        except ModelError:
            if sum(map(_is_checkpoint, self._names())) == 1:
                return None
            raise

    def checkpoint_of(self, exported: ModelFile | None) -> Location:
        names = list(filter(_is_checkpoint, self._names()))
        name = exported.stamp.checkpoint if exported else names[0]
        if name not in names:
            raise ModelError(f"{self.location} lacks {name}. Restore the folder, or train again.")
        return self.location / name

    def commit(self, checkpoint: Checkpoint, file: ModelFile, texts: dict[str, str]) -> None:
        """Everything is written before anything is renamed, and `model.onnx` is renamed last."""
        with ExitStack() as staged:
            staged.enter_context(publishing(self.location / MODEL_FILE)).write_bytes(file.content)
            for name, text in texts.items():
                staged.enter_context(publishing(self.location / name)).write_bytes(text.encode())
            checkpoint.save(staged.enter_context(publishing(self.location / checkpoint.name)))
        for name in self._names():
            if name != checkpoint.name and (_is_checkpoint(name) or is_temporary(name)):
                remove(self.location / name)

    def _names(self) -> list[str]:
        selector = pafs.FileSelector(self.location.path, allow_not_found=True)
        with output_errors(self.location, "list"):
            return [info.base_name for info in self.location.fs.get_file_info(selector)]


def _is_checkpoint(name: str) -> bool:
    return name.startswith(PREFIX) and name.endswith(SUFFIX) and len(name) == CHECKPOINT_LENGTH
