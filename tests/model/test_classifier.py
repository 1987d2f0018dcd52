"""The Classifier as a Python program meets it."""

import pickle
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import batchcls
from tests.synthetic import TOPICS, make_tickets

TEXTS = ["refund the invoice", None, "my parcel is late"]
EXPECTED = ["billing", None, "delivery"]


@pytest.mark.parametrize(
    "texts",
    [
        TEXTS,
        tuple(TEXTS),
        deque(TEXTS),
        [TEXTS[0], float("nan"), TEXTS[2]],
        [TEXTS[0], pd.NA, TEXTS[2]],
        np.array(TEXTS, object),
        pd.Series(TEXTS, index=[7, 5, 7]),
        pd.Series([TEXTS[0], np.nan, TEXTS[2]], dtype=object),
        pd.Series(TEXTS, dtype="category"),
        pl.Series(TEXTS),
        pl.Series(TEXTS, dtype=pl.Categorical),
        pa.array(["x", *TEXTS])[1:],
        pa.array(TEXTS, pa.large_string()),
        pa.array(TEXTS, pa.string_view()),
        pa.array(TEXTS).dictionary_encode(),
        pa.chunked_array([TEXTS[:1], TEXTS[1:]]),
    ],
    ids=lambda texts: type(texts).__name__,
)
def test_predict_takes_texts_however_they_are_held(classifier, texts):
    assert classifier.predict(texts)["prediction"].to_pylist() == EXPECTED


@pytest.mark.parametrize("texts", [[], pd.Series([], dtype=str), pa.chunked_array([], pa.string())])
def test_no_texts_give_a_typed_table(classifier, texts):
    result = classifier.predict(texts, top_k=2, explain=True)
    assert len(result) == 0
    assert result.schema == classifier.predict(["late"], top_k=2, explain=True).schema


@pytest.mark.parametrize(
    "texts", ["one text", None, np.array("a"), [1, 2], pd.Series([1.5]), ["\ud83d"], pd.DataFrame()]
)
def test_what_is_not_a_column_of_texts_is_refused(classifier, texts):
    with pytest.raises(batchcls.BatchclsError):
        classifier.predict(texts)


@pytest.mark.parametrize("option", [{"top_k": 2.5}, {"min_confidence": "0.5"}, {"prefix": 7}])
def test_an_option_of_the_wrong_type_is_refused(classifier, option):
    with pytest.raises(batchcls.UsageError):
        classifier.predict(TEXTS, **option)


def test_a_frame_keeps_its_index_and_columns(classifier):
    frame = pd.DataFrame({"n": [1, 2, 3], "text": TEXTS}, index=["b", "a", "b"])
    labelled = classifier.predict_frame(frame, top_k=1)
    pd.testing.assert_frame_equal(labelled[["n", "text"]], frame)
    assert pa.array(labelled["prediction"]).to_pylist() == EXPECTED
    with pytest.raises(batchcls.InputError, match="prefix"):
        classifier.predict_frame(labelled)
    assert "new_prediction" in classifier.predict_frame(labelled, prefix="new_")


def test_a_classifier_pickles_with_its_model_inside(model, tmp_path):
    (lone := tmp_path / "lone.onnx").write_bytes((model / "model.onnx").read_bytes())
    pickled = pickle.dumps(batchcls.Classifier.load(lone.as_uri()))
    lone.unlink()
    assert pickle.loads(pickled).predict(TEXTS)["prediction"].to_pylist() == EXPECTED


def test_threads_can_share_a_classifier(model, tickets):
    classifier = batchcls.Classifier.load(model)
    parts = [tickets["text"][start : start + 50] for start in range(0, 1200, 50)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(classifier.predict, parts)) == list(map(classifier.predict, parts))


def test_top_k_ranks_every_label_behind_the_prediction(classifier, tickets):
    for row in classifier.predict(tickets["text"][:50], top_k=9).to_pylist():
        probabilities = [pair["probability"] for pair in row["top_k"]]
        assert {pair["label"] for pair in row["top_k"]} == set(TOPICS)
        assert row["top_k"][0] == {"label": row["prediction"], "probability": row["confidence"]}
        assert probabilities == sorted(probabilities, reverse=True)
        assert sum(probabilities) == pytest.approx(1, abs=1e-5)


def test_min_confidence_leaves_only_doubtful_predictions_null(classifier, tickets):
    plain = classifier.predict(tickets["text"]).to_pylist()
    least = sorted(row["confidence"] for row in plain)[100]
    cautious = classifier.predict(tickets["text"], min_confidence=least).to_pylist()
    assert cautious == [
        r | ({"prediction": None} if r["confidence"] < least else {}) for r in plain
    ]
    assert 0 < sum(row["prediction"] is None for row in cautious) < len(plain) / 2


def test_a_target_precision_holds_on_new_rows_or_is_refused(classifier):
    fresh = make_tickets(4000, seed=9)
    result = batchcls.evaluate(fresh, model=classifier, target_precision=0.98)
    assert result.precision_of_labelled >= 0.98
    assert 0 < result.rows_unlabelled < 2000
    with pytest.raises(batchcls.ModelError, match="out of reach"):
        classifier.predict(TEXTS, target_precision=0.9999)


def test_no_threshold_on_offer_is_above_what_the_model_can_give(classifier):
    clearest = classifier.predict(list(TOPICS.values()))["confidence"].to_pylist()
    assert classifier.file.card.precision_curve.confidence[-1] <= max(clearest) + 1e-5
