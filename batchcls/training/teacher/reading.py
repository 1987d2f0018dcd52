"""Running the teacher's encoder while training, just as scoring will."""

import logging
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from onnx import TensorProto

from batchcls.model.file.graph import INPUT, open_graph
from batchcls.model.file.teacher import Reader, equal_lengths
from batchcls.model.text.tokens import Rows, Tokens
from batchcls.parallel import granted_cores, ordered_map
from batchcls.progress import report_progress
from batchcls.training.graphs import IDS, Graph
from batchcls.training.teacher.graph import EncoderGraph
from batchcls.training.teacher.transformer import Transformer
from batchcls.training.weights import Array

log = logging.getLogger(__name__)

TEXTS_COMPARED = 64
LEAST_LIKENESS = 0.95  # The cosine of vectors in 8 bits and in float32, both less their mean.


class Encoding:
    def __init__(self, transformer: Transformer, is_int8: bool) -> None:
        self.transformer, self.is_int8 = transformer, is_int8
        self.reader = Reader(transformer.reading)

    @classmethod
    def suited_to(cls, transformer: Transformer, texts: pa.StringArray) -> "Encoding":
        """In 8 bits, unless that spoils the vectors of these texts."""
        rounded, exact = cls(transformer, is_int8=True), cls(transformer, is_int8=False)
        sample = texts.take(np.arange(0, len(texts), len(texts) // TEXTS_COMPARED + 1))
        if (
            likeness(*(each.vectors(sample, "Checking 8 bits") for each in (exact, rounded)))
            >= LEAST_LIKENESS
        ):
            return rounded
        log.warning("%s loses too much in 8 bits, so it runs in float32.", transformer.name)
        return exact

    def vectors(self, texts: pa.StringArray, task: str) -> Array:
        depths = self.transformer.depths
        vectors = np.zeros((len(texts), len(depths) * self.transformer.width), np.float32)
        for rows, found in self._run(self.reader.encode(texts), lambda g: g.vectors(depths), task):
            vectors[rows] = found
        return vectors

    def states(self, tokens: Tokens, depth: int, task: str) -> list[NDArray[np.float16]]:
        """Each row's `[length, width]` after so many layers."""
        states: dict[int, NDArray[np.float16]] = {}
        for rows, found in self._run(tokens, lambda graph: graph.states(depth), task):
            states.update(zip(rows.tolist(), found.astype(np.float16), strict=True))
        return [states[row] for row in range(len(tokens))]

    def _run(
        self, tokens: Tokens, build: Callable[[EncoderGraph], object], task: str
    ) -> Iterator[tuple[Rows, Array]]:
        graph = Graph()
        build(EncoderGraph(graph, self.transformer, self.is_int8))
        model = graph.model({INPUT: IDS}, {"values": (TensorProto.FLOAT, None)})
        session = open_graph(model.SerializeToString())
        calls = list(equal_lengths(tokens))
        np.random.default_rng(0).shuffle(calls)  # So that the time left can be told from the rows.
        results = ordered_map(
            lambda rows: session.run(None, {INPUT: tokens.padded(rows)})[0], calls, granted_cores()
        )
        done = 0
        for rows, found in zip(calls, results, strict=True):
            yield rows, found
            report_progress(task, done := done + len(rows), len(tokens))


def likeness(expected: Array, found: Array) -> float:
    """1 if the rows differ from their mean in the same way."""
    one, other = (each - expected.mean(0) for each in (expected, found))
    size = np.linalg.norm(one) * np.linalg.norm(other)
    return float((one * other).sum() / size) if size else 1.0
