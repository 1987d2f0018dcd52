"""A checkpoint as the bytes of a model file, checked against TensorFlow."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import onnx

from batchcls.errors import ModelError
from batchcls.model.file.card import Card
from batchcls.model.file.opening import ModelFile, Stamp, metadata
from batchcls.model.file.seal import sealed
from batchcls.storage.location import Location
from batchcls.training.blend.calibration import Link
from batchcls.training.checkpoint import Checkpoint
from batchcls.training.cnn.network import Runner, TextCNN
from batchcls.training.export.fingerprint import fingerprint
from batchcls.training.export.float32 import plain_graph
from batchcls.training.export.int8 import folded_graph
from batchcls.training.export.probes import make_probes
from batchcls.training.export.teacher import teacher_prefix
from batchcls.training.settings import Precision
from batchcls.training.summary import ExportSummary
from batchcls.training.weights import Array

log = logging.getLogger(__name__)

MOST_SHIFT = 0.02  # Over the worst tenth of the rows. Rounding gives up to half of this.
HURT_ROWS, HURT_SHARE = 3, 0.1  # A class is hurt when it loses so many right answers.


@dataclass(frozen=True)
class Conversion:
    file: ModelFile
    agreement: float
    rows_compared: int
    objection: str | None
    """Why this file must not be shipped, if so."""

    fallback: str | None = None
    """Why it is float32 when 8 bits were asked for."""

    def summary(self, target: Location, seconds: float) -> ExportSummary:
        return ExportSummary(
            file=str(target),
            model_id=self.file.stamp.model_id,
            precision=self.file.stamp.precision,
            fallback=self.fallback,
            agreement=self.agreement,
            rows_compared=self.rows_compared,
            bytes=len(self.file.content),
            seconds=round(seconds, 3),
        )


def convert(
    checkpoint: Checkpoint, precision: Precision, earlier: Sequence[ModelFile] = ()
) -> Conversion:
    """Falls back to float32 where 8 bits would change too much.

    If the result is the same model as an `earlier` export, it keeps that one's id, however that
    release made its ids. So outputs are scored again exactly when they could change.
    """
    network = TextCNN(checkpoint.weights)
    link = Link(checkpoint.card.rule.is_multi_label, checkpoint.doubt)
    runner = Runner(network)
    probes = make_probes(checkpoint, runner)
    expected = link(runner.logits(probes))

    teacher, prefix = checkpoint.teacher, b""
    if teacher:
        prefix = teacher_prefix(teacher, teacher.is_int8 and precision == Precision.INT8)

    def checked(graph: onnx.ModelProto, precision: Precision) -> Conversion:
        file = _stamped(graph, prefix, precision, checkpoint, earlier)
        return Conversion(file, *compare(expected, file.probabilities(probes), checkpoint.card))

    fallback = None
    if precision == Precision.INT8:
        folded = checked(folded_graph(checkpoint.weights, link), precision)
        if (fallback := folded.objection) is None:
            return folded
        log.warning("Shipping the slower float32 graph, because the 8-bit one %s.", fallback)
    plain = checked(plain_graph(network, link), Precision.FLOAT32)
    if plain.objection:
        raise ModelError(f"The float32 graph {plain.objection}. Check the version of tf2onnx.")
    return replace(plain, fallback=fallback and f"the 8-bit graph {fallback}")


def _stamped(
    graph: onnx.ModelProto,
    prefix: bytes,
    precision: Precision,
    checkpoint: Checkpoint,
    earlier: Sequence[ModelFile],
) -> ModelFile:
    model_id = fingerprint(prefix + graph.SerializeToString(), checkpoint.card)
    same = (file for file in earlier if fingerprint(file.content, file.card) == model_id)
    stamp = Stamp(next((f.stamp.model_id for f in same), model_id), precision, checkpoint.name)
    onnx.helper.set_model_props(graph, metadata(stamp, checkpoint.card))
    return ModelFile(sealed(prefix + graph.SerializeToString()), "The exported graph")


def compare(expected: Array, found: Array, card: Card) -> tuple[float, int, str | None]:
    """The share of labels that agree, the rows compared, and any objection.

    Probabilities are calibrated, so they say what a changed label costs: for a near tie, nothing.
    """
    before, after = (card.rule.decide(each).mask(len(card.labels)) for each in (expected, found))
    changed = (before ^ after).sum(1) / np.maximum((before | after).sum(1), 1)
    shift = np.sort(np.abs(expected - found).max(1))[-len(found) // 10 :].mean()
    right = (before * expected).sum(0)
    lost = right - (after * expected).sum(0)
    hurt = np.flatnonzero((lost >= HURT_ROWS) & (lost >= HURT_SHARE * right))
    objection = None
    if not shift <= MOST_SHIFT:
        objection = f"changes TensorFlow's probabilities by {shift:.3f} in a tenth of the rows"
    elif len(hurt):
        share, label = lost[hurt[0]] / right[hurt[0]], card.labels[hurt[0]]
        objection = f"loses {share:.0%} of the right answers for {label!r}"
    return round(1 - float(changed.mean()), 6), len(changed), objection
