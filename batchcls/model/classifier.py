"""The one way from texts to labels, for the command line, Python, evaluation and Spark alike."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from batchcls.errors import UsageError
from batchcls.model.columns import Columns
from batchcls.model.encoder import Encoder
from batchcls.model.explain import explain
from batchcls.model.file import ModelFile, read_model
from batchcls.model.inputs import text_batches
from batchcls.model.options import LabelOptions
from batchcls.model.precision import Threshold
from batchcls.model.tally import Tally
from batchcls.model.verdict import Verdict
from batchcls.parallel import granted_cores, ordered_map
from batchcls.tables.columns import join_text, resolve_columns
from batchcls.tables.frames import frame_schema, frame_table
from batchcls.tables.options import Names, as_names

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Labelled:
    columns: pa.RecordBatch
    tally: Callable[..., Tally]
    """Counts all the rows, or those from a `start` to a `stop`."""


class Classifier:
    """A loaded model. It is thread-safe, and it pickles with the model inside."""

    def __init__(self, file: ModelFile, threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise UsageError(f"--threads is {threads}. Pass 1 or more.")
        self.file = file
        self.threads = threads or granted_cores()
        self.model_id = file.stamp.model_id
        self.text_columns = tuple(file.card.text_columns)
        self.baseline = file.card.baseline
        self._given_threads = threads
        self._encoder = Encoder(file.card.lexicon)
        self._columns = Columns(file.card, self.model_id)

    @classmethod
    def load(
        cls, model: str | os.PathLike[str] | None = None, threads: int | None = None
    ) -> "Classifier":
        """Read a model folder or .onnx file, by path or URI: `$BATCHCLS_MODEL` or `./model`."""
        return cls(read_model(model), threads)

    @classmethod
    def of(
        cls, model: "Classifier | str | os.PathLike[str] | None", threads: int | None = None
    ) -> "Classifier":
        """Like `load`, but a model that is already loaded is not read again."""
        if not isinstance(model, Classifier):
            return cls.load(model, threads)
        return model if threads in (None, model.threads) else cls(model.file, threads)

    def __reduce__(self) -> tuple[type["Classifier"], tuple[ModelFile, int | None]]:
        return Classifier, (self.file, self._given_threads)

    @property
    def labels(self) -> list[Any]:
        """The labels, in the type that they had in training."""
        return list(self._columns.labels.to_pylist())

    def predict(
        self,
        texts: Iterable[Any] | pa.Array,
        *,
        top_k: int | None = LabelOptions.top_k,
        min_confidence: float | None = LabelOptions.min_confidence,
        target_precision: float | None = LabelOptions.target_precision,
        explain: bool = LabelOptions.explain,
        prefix: str = LabelOptions.prefix,
    ) -> pa.Table:
        """One row for each text of a list, Series or Arrow array. None and NaN are missing text."""
        options = LabelOptions(top_k, min_confidence, target_precision, explain, prefix)
        return self._predict(text_batches(texts), options)

    def predict_frame(
        self, frame: "pd.DataFrame", text_columns: Names = None, **options: Any
    ) -> "pd.DataFrame":
        """A copy of a pandas DataFrame, index and all, with the columns of `predict` added."""
        import pandas as pd

        if not isinstance(frame, pd.DataFrame):
            raise UsageError("predict_frame takes a pandas DataFrame. Pass a column to predict.")
        wanted = as_names(text_columns) or self.text_columns
        schema = frame_schema(frame)
        names = resolve_columns(schema, wanted, "The frame", "text_columns")
        labelling = LabelOptions(**options)
        if clashes := set(self.schema(labelling).names) & set(schema.names):
            raise UsageError(f"The frame already has a column {min(clashes)!r}. Pass a prefix.")
        parts = frame_table(frame, names).to_batches()
        texts = pa.chunked_array([join_text(part, names) for part in parts], pa.string())
        added = self._predict(text_batches(texts), labelling).to_pandas(types_mapper=pd.ArrowDtype)
        return frame.assign(**{name: column.array for name, column in added.items()})

    def schema(self, options: LabelOptions) -> pa.Schema:
        """The columns that `label` returns."""
        return self._columns.schema(options)

    def threshold(self, options: LabelOptions) -> Threshold | None:
        """The confidence that a prediction needs, if any. Raises if a target is out of reach."""
        curve = self.file.card.precision_curve
        if options.target_precision is not None:
            return curve.threshold(options.target_precision)
        if options.min_confidence is not None:
            return Threshold(options.min_confidence, curve.coverage(options.min_confidence))
        return None

    def judge(self, texts: pa.StringArray, options: LabelOptions) -> Verdict:
        """Run the model on one batch, on the calling thread."""
        card, threshold = self.file.card, self.threshold(options)
        encoded = self._encoder.encode(texts)
        probabilities = self.file.probabilities(encoded.tokens)
        decision = card.rule.decide(probabilities)
        floor = threshold.min_confidence if threshold else 0.0
        return Verdict(card.labels, encoded, probabilities, decision, floor)

    def label(self, texts: pa.StringArray, options: LabelOptions) -> Labelled:
        """`judge`, as columns."""
        verdict = self.judge(texts, options)
        arrays = self._columns.arrays(verdict, options.top_k)
        if options.explain:
            arrays.append(explain(texts, verdict, self._encoder, self.file))
        columns = pa.RecordBatch.from_arrays(arrays, schema=self.schema(options))
        return Labelled(columns, verdict.tally)

    def _predict(self, batches: Iterable[pa.StringArray], options: LabelOptions) -> pa.Table:
        rest = iter(batches)
        first = list(islice(rest, 2))
        threads = self.threads if len(first) > 1 else 1  # Starting a pool outlasts a short batch.
        labelled = ordered_map(
            lambda batch: self.label(batch, options).columns, chain(first, rest), threads
        )
        return pa.Table.from_batches(labelled)
