"""The model file that jobs read, and the earlier versions that are kept beside it."""

import os
import re
from contextlib import suppress

from batchcls.errors import ModelError, UsageError
from batchcls.model.file.opening import ModelFile, read_model
from batchcls.options import spelt
from batchcls.storage.location import Location
from batchcls.storage.publishing import output_errors, publish

HISTORY = "history"


class Slot:
    """`NAME.onnx`, and beside it `NAME.versions/`: each `ID.onnx`, and the `history` of ids."""

    def __init__(self, current: str | os.PathLike[str]) -> None:
        self._given, self.location = current, Location.of(current)
        stem = self.location.name.removesuffix(".onnx")
        if stem == self.location.name:
            raise UsageError(f"{self.location} is not an .onnx file. Pass the file that jobs read.")
        self._versions = self.location.parent / f"{stem}.versions"

    def advance(self, new: ModelFile, old: ModelFile | None) -> None:
        self._keep(new)
        history = self._history_up_to(old.stamp.model_id) if old else self._stored_history() or []
        if history[-1:] != [new.stamp.model_id]:
            history.append(new.stamp.model_id)
        self._switch(new, old, history)

    def go_back(self, to: str | None) -> ModelFile:
        try:
            old = read_model(self._given)
        except ModelError as error:  # A lost or damaged file is a good reason to go back.
            if to is None:
                raise ModelError(
                    f"{error} Or name a version from {self._versions} with {spelt('to')}."
                ) from None
            old = None
        history = self._history_up_to(old.stamp.model_id if old else str(to))
        if to is None and len(history) < 2:
            raise ModelError(
                f"{self.location} replaced no model. Name a version from {self._versions}."
            )
        wanted = self._version(to or history[-2])
        self._switch(wanted, old, history if to is None or to in history else [*history, to])
        return wanted

    def _switch(self, new: ModelFile, old: ModelFile | None, history: list[str]) -> None:
        """The way back is stored before the file in use changes."""
        if old:
            self._keep(old)
        publish(self._versions / HISTORY, "".join(f"{each}\n" for each in history).encode())
        publish(self.location, new.content)

    def _keep(self, model: ModelFile) -> None:
        """A kept version that opens is never replaced: a file of format 1 may hide its damage."""
        try:
            self._version(model.stamp.model_id)
        except ModelError:
            publish(self._versions / f"{model.stamp.model_id}.onnx", model.content)

    def _history_up_to(self, model_id: str) -> list[str]:
        """Ids after the last mention of the one in use were withdrawn, or never came into use."""
        if (history := self._stored_history()) is None:
            return self._chain_to(model_id)
        if model_id not in history:
            return [*history, model_id]
        return history[: len(history) - history[::-1].index(model_id)]

    def _stored_history(self) -> list[str] | None:
        stored = self._read(HISTORY)
        return None if stored is None else stored.decode().split()

    def _chain_to(self, model_id: str) -> list[str]:
        """Release 0.1.0 kept an `ID.replaced` for each model, in which a return makes a loop."""
        chain = [model_id]
        while (before := self._read(f"{chain[0]}.replaced")) and before.decode() not in chain:
            chain.insert(0, before.decode())
        return chain

    def _version(self, model_id: str) -> ModelFile:
        if not re.fullmatch(r"\w+", model_id):
            raise UsageError(f"{model_id!r} is not a model id. Pass one from {self._versions}.")
        name = f"{model_id}.onnx"
        if (content := self._read(name)) is None:
            raise ModelError(
                f"{self._versions} has no {name}. Pass the id of a version that it holds."
            )
        return ModelFile(content, str(self._versions / name))

    def _read(self, name: str) -> bytes | None:
        with output_errors(self._versions / name, "read"), suppress(FileNotFoundError):
            return (self._versions / name).read_bytes()
        return None
