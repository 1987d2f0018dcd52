"""The one way from texts to labels, for the command line, Python, evaluation and Spark alike."""

import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from batchcls.errors import UsageError
from batchcls.model.columns import AddedColumns, refuse_clashes
from batchcls.model.explain.phrases import Explainer
from batchcls.model.file.opening import ModelFile, read_model
from batchcls.model.inputs import text_batches
from batchcls.model.options import THREADS, ColumnOptions, DecisionOptions, LabelOptions
from batchcls.model.text.encoder import Encoder
from batchcls.model.text.markup import visible_text
from batchcls.model.trust.decisions import Probabilities
from batchcls.model.trust.precision import Threshold
from batchcls.model.trust.tally import Tally
from batchcls.model.verdict import Verdict
from batchcls.options import refuse_unknown, spelt
from batchcls.parallel import granted_cores, ordered_map
from batchcls.tables.arrays import from_numpy
from batchcls.tables.columns import join_text, resolve_columns
from batchcls.tables.frames import frame_schema, frame_table
from batchcls.tables.nesting import selected

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labelled:
    columns: pa.RecordBatch
    tally: Callable[..., Tally]
    """Counts all the rows, or those from a `start` to a `stop`."""


class Classifier:
    """A loaded model. It is thread-safe, and it pickles with the model inside."""

    def __init__(self, file: ModelFile, threads: int | None = None) -> None:
        if threads is not None:
            threads = THREADS.values.checked(threads, spelt("threads"))
        self.file = file
        self.threads: int = threads or granted_cores()
        self.model_id = file.stamp.model_id
        self.text_columns = tuple(file.card.text_columns)
        self.baseline = file.card.baseline
        self._given_threads = threads
        self._encoder = Encoder(file.card.lexicon)
        self._columns = AddedColumns(file.card, self.model_id)
        self._thresholds: dict[DecisionOptions, Threshold | None] = {}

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

    def predict(self, texts: Iterable[Any] | pa.Array, **options: Any) -> pa.Table:
        """One row for each text of a list, Series or Arrow array. None and NaN are missing text.

        The `options` are `LabelOptions`: `top_k`, `min_confidence` and so on.
        """
        refuse_unknown(options, LabelOptions)
        return self._predict(text_batches(texts), LabelOptions(**options))

    def predict_frame(
        self, frame: "pd.DataFrame", text_columns: str | Iterable[str] | None = None, **options: Any
    ) -> "pd.DataFrame":
        """A copy of a pandas DataFrame, index and all, with the columns of `predict` added."""
        import pandas as pd

        if not isinstance(frame, pd.DataFrame):
            raise UsageError("predict_frame takes a pandas DataFrame. Pass a column to predict.")
        wanted = (
            ColumnOptions.among({"text_columns": text_columns}).text_columns or self.text_columns
        )
        schema = frame_schema(frame)
        names = resolve_columns(schema, wanted, "The frame", "text_columns")
        refuse_unknown(options, LabelOptions)
        labelling = LabelOptions(**options)
        refuse_clashes(schema.names, self.schema(labelling).names, "The frame")
        parts = frame_table(frame, names).to_batches()
        texts = pa.chunked_array(
            [join_text(selected(part, names), names) for part in parts], pa.string()
        )
        added = self._predict(text_batches(texts), labelling).to_pandas(types_mapper=pd.ArrowDtype)
        return frame.assign(**{name: column.array for name, column in added.items()})

    def schema(self, options: LabelOptions) -> pa.Schema:
        """The columns that `label` returns."""
        return self._columns.schema(options)

    def teacher_share(self, options: DecisionOptions) -> float:
        """The share of rows like the validation rows that would go to the teacher."""
        if (referral := self.file.card.referral) is None:
            return 0.0
        return referral.share if options.teacher_share is None else options.teacher_share

    def threshold(self, options: DecisionOptions) -> Threshold | None:
        """The confidence that a prediction needs, if any. Raises if a target is out of reach."""
        if options not in self._thresholds:
            self._thresholds[options] = self._threshold(options)
        return self._thresholds[options]

    def _threshold(self, options: DecisionOptions) -> Threshold | None:
        card, share = self.file.card, self.teacher_share(options)
        if options.teacher_share and not card.referral:
            log.warning(
                "%s has no teacher, so %s does nothing.", self.file.name, spelt("teacher_share")
            )
        if options.target_precision is None and options.min_confidence is None:
            return None
        curve = card.precision_curve
        if card.referral and share:
            curve = card.referral.curve(share, curve.total)
        if options.min_confidence is None:
            return curve.threshold(options.target_precision or 0)
        return Threshold(options.min_confidence, curve.coverage(options.min_confidence))

    def judge(self, texts: pa.StringArray, options: DecisionOptions) -> Verdict:
        """Run the model on one batch: the TextCNN on the calling thread, any teacher on all."""
        return self.judge_read(self.as_read(texts), options)

    def as_read(self, texts: pa.StringArray) -> pa.StringArray:
        """Without their markup, if the model reads HTML."""
        return visible_text(texts) if self.file.card.lexicon.reads_html else texts

    def judge_read(self, texts: pa.StringArray, options: DecisionOptions) -> Verdict:
        """`judge`, for texts that have been through `as_read`."""
        card, threshold = self.file.card, self.threshold(options)
        encoded = self._encoder.encode(texts)
        probabilities = self.file.probabilities(encoded.tokens)
        decision = card.rule.decide(probabilities)
        floor = threshold.min_confidence if threshold else 0.0
        verdict = Verdict(card.labels, encoded, probabilities, decision, floor)
        if not (card.referral and (share := self.teacher_share(options))):
            return verdict
        rows = verdict.doubtful(card.referral.threshold(share))
        together = self._with_teacher(texts.take(from_numpy(rows)), probabilities[rows])
        return verdict.revised(rows, together, card.referral.rule.decide(together))

    def _with_teacher(self, texts: pa.StringArray, alone: Probabilities) -> Probabilities:
        teacher = self.file.teacher
        return (
            teacher.probabilities(texts, alone, self.threads) if teacher and len(texts) else alone
        )

    def label(self, texts: pa.StringArray, options: LabelOptions) -> Labelled:
        """`judge`, as columns."""
        texts = self.as_read(texts)
        verdict = self.judge_read(texts, options)
        arrays = self._columns.arrays(verdict, options.top_k)
        if options.explain:
            arrays.append(self._explainer.phrases(texts, verdict))
        columns = pa.RecordBatch.from_arrays(arrays, schema=self.schema(options))
        return Labelled(columns, verdict.tally)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self._encoder, self.file, self._with_teacher)

    def _predict(self, batches: Iterable[pa.StringArray], options: LabelOptions) -> pa.Table:
        rest = iter(batches)
        first = list(islice(rest, 2))
        threads = self.threads if len(first) > 1 else 1  # Starting a pool outlasts a short batch.
        labelled = ordered_map(
            lambda batch: self.label(batch, options).columns, chain(first, rest), threads
        )
        return pa.Table.from_batches(labelled)
