"""A verdict as the Arrow columns that users get."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from batchcls.errors import InputError
from batchcls.model.file.card import Card
from batchcls.model.options import LabelOptions
from batchcls.model.verdict import Verdict
from batchcls.options import spelt
from batchcls.tables.arrays import from_numpy, list_array, string_array


class AddedColumns:
    def __init__(self, card: Card, model_id: str) -> None:
        self._rule = card.rule
        self._teachers_rule = card.referral.rule if card.referral else card.rule
        self._model_id = string_array([model_id])[0]
        self.labels = string_array(card.labels).cast(pa.type_for_alias(card.label_type))
        label = self.labels.type
        self._prediction = pa.list_(label) if card.rule.is_multi_label else label
        self._ranked = pa.struct([("label", label), ("probability", pa.float32())])

    def schema(self, options: LabelOptions) -> pa.Schema:
        types = {
            "prediction": self._prediction,
            "confidence": pa.float32(),
            "model_id": pa.string(),
        }
        if options.top_k:
            types["top_k"] = pa.list_(self._ranked)
        if options.explain:
            types["explanation"] = pa.list_(pa.string())
        return pa.schema([(options.prefix + name, kind) for name, kind in types.items()])

    def arrays(self, verdict: Verdict, top_k: int | None) -> list[pa.Array]:
        """Every column of the schema but the explanation."""
        arrays = [
            self._predictions(verdict),
            from_numpy(verdict.decision.confidence, verdict.encoded.known),
            pa.repeat(self._model_id, len(verdict.labelled)),
        ]
        return [*arrays, self._top(verdict, top_k)] if top_k else arrays

    def _predictions(self, verdict: Verdict) -> pa.Array:
        if not self._rule.is_multi_label:
            return self.labels.take(from_numpy(verdict.decision.chosen, verdict.labelled))
        rows, numbers = np.divmod(verdict.predicted.ravel().nonzero()[0], len(self.labels))
        sizes = np.bincount(rows, minlength=len(verdict.labelled))
        return list_array(self.labels.take(from_numpy(numbers)), sizes, verdict.labelled)

    def _top(self, verdict: Verdict, count: int) -> pa.Array:
        known = verdict.encoded.known
        probabilities = verdict.probabilities if known.all() else verdict.probabilities[known]
        ranks = self._rule.ranked(probabilities, min(count, len(self.labels)))
        if len(verdict.asked):
            places = np.flatnonzero(known).searchsorted(verdict.asked)
            ranks[places] = self._teachers_rule.ranked(probabilities[places], ranks.shape[1])
        children = [
            self.labels.take(from_numpy(ranks.ravel())),
            from_numpy(np.take_along_axis(probabilities, ranks, 1).ravel()),
        ]
        pairs = pa.StructArray.from_arrays(children, fields=list(self._ranked))
        return list_array(pairs, known * ranks.shape[1], known)


def refuse_clashes(carried: Iterable[str], added: Iterable[str], where: object) -> None:
    """Raise if a table already has one of the added columns. Spark and DuckDB ignore case."""
    taken = {name.casefold() for name in added}
    for name in carried:
        if name.casefold() in taken:
            raise InputError(
                f"{where} already has a column {name!r}. "
                f"Name the new columns apart, such as with {spelt('prefix', 'new_')}."
            )
