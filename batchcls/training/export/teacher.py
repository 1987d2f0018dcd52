"""The teacher's graph, checked against TensorFlow, as the head of a model file."""

import logging

import numpy as np
import onnx
from onnx import TensorProto, helper

from batchcls.errors import ModelError
from batchcls.model.file.graph import INPUT, OUTPUT, open_graph
from batchcls.model.file.teacher import CONSTANT, READING_KEY, STUDENT
from batchcls.model.trust.decisions import LEAST_PROBABILITY
from batchcls.stored import to_json
from batchcls.training.blend.mix import student_logits
from batchcls.training.export.int8 import add_link
from batchcls.training.graphs import IDS, Graph
from batchcls.training.teacher.graph import EncoderGraph
from batchcls.training.teacher.tuning import vectors
from batchcls.training.teacher.weights import TeacherWeights

log = logging.getLogger(__name__)

PROBE_ROWS, PROBE_LENGTH = 64, 12
MOST_SHIFT = 0.08  # On average. The probes are often near ties.
MOST_BYTES = 1_900 << 20  # An ONNX file holds 2 GB.


def teacher_prefix(teacher: TeacherWeights, is_int8: bool) -> bytes:
    """Bytes to put before the TextCNN's file: protobuf reads the two as one model."""
    if not is_int8 and teacher.transformer.bytes > MOST_BYTES:
        raise ModelError(f"{teacher.transformer.name} is too large for one file in float32.")
    content = _graph(teacher, is_int8).SerializeToString()
    if not (shift := _shift(teacher, content)) <= MOST_SHIFT:
        if is_int8:
            log.warning("Shipping the teacher in float32, as 8 bits change its results too much.")
            return teacher_prefix(teacher, is_int8=False)
        raise ModelError(f"The teacher's graph changes TensorFlow's probabilities by {shift:.3f}.")
    constant = helper.make_tensor(CONSTANT, TensorProto.UINT8, [len(content)], content, raw=True)
    return bytes(onnx.ModelProto(graph=onnx.GraphProto(initializer=[constant])).SerializeToString())


def _graph(teacher: TeacherWeights, is_int8: bool) -> onnx.ModelProto:
    add, transformer, head, mix = Graph(), teacher.transformer, teacher.head, teacher.mix
    pooled = EncoderGraph(add, transformer, is_int8).vectors(transformer.depths)
    standard = add("Div", add("Sub", pooled, head.centre), head.spread)
    weighed = head.times(mix.weights[1])
    own = add("Gemm", standard, weighed.matrix, weighed.bias + mix.bias)
    student = add("Clip", STUDENT, np.float32(LEAST_PROBABILITY), np.float32(1 - LEAST_PROBABILITY))
    if mix.link.is_multi_label:
        student = add("Div", student, add("Sub", np.float32(1), student))
    add_link(add, add("Add", own, add("Mul", add("Log", student), mix.weights[0])), mix.link)
    probabilities = (TensorProto.FLOAT, ["rows", len(mix.bias)])
    model = add.model({INPUT: IDS, STUDENT: probabilities}, {OUTPUT: probabilities})
    helper.set_model_props(model, {READING_KEY: to_json(transformer.reading)})
    return model


def _shift(teacher: TeacherWeights, content: bytes) -> float:
    random, mix = np.random.default_rng(0), teacher.mix
    shape = (PROBE_ROWS, min(PROBE_LENGTH, len(teacher.transformer.positions)))
    ids = random.integers(len(teacher.transformer.tokens), size=shape, dtype=np.int32)
    student = random.dirichlet(np.ones(len(mix.bias)), PROBE_ROWS).astype(np.float32)
    logits = teacher.head.logits(vectors(teacher.transformer, ids))
    expected = mix.probabilities([student_logits(student, mix.link.is_multi_label), logits])
    (found,) = open_graph(content).run([OUTPUT], {INPUT: ids, STUDENT: student})
    return float(np.abs(expected - found).max(1).mean())
