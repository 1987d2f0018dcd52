"""The model file, as a format that other programs and later releases read."""

import json
import re

import numpy as np
import onnx
import onnxruntime
import pytest
from tokenizers import Tokenizer

import batchcls


def test_the_documented_steps_score_it_without_batchcls(model, classifier):
    session = onnxruntime.InferenceSession(model / "model.onnx")
    card = json.loads(session.get_modelmeta().custom_metadata_map["batchcls.card"])
    tokenizer = Tokenizer.from_str(card["lexicon"]["tokenizer"]).compile()
    for text in ["My PARCEL\0is läte!", "refund"]:
        ids = tokenizer.encode(re.sub(r"[\x00-\x1f\x7f]", " ", text)).ids
        (probabilities,) = session.run(["probabilities"], {"ids": np.array([ids], np.int32)})[0]
        (row,) = classifier.predict([text]).to_pylist()
        assert card["labels"][probabilities.argmax()] == row["prediction"]
        assert probabilities.max() == pytest.approx(row["confidence"], abs=1e-6)


@pytest.mark.parametrize("precision", ["int8", "float32"])
def test_it_has_standard_operators_and_no_training_row(model, tickets, tmp_path, precision):
    batchcls.export_onnx(model, out=(out := tmp_path / "m.onnx"), precision=precision)
    graph = onnx.load(out)
    onnx.checker.check_model(graph, full_check=True)
    assert {node.domain for node in graph.graph.node} == {""}
    content = out.read_bytes().lower()
    assert not any(text.lower().encode() in content for text in tickets["text"][:100].to_pylist())
    assert str(model.parent).lower().encode() not in content


def rewritten(model, path, change):
    graph = onnx.load(model / "model.onnx")
    onnx.helper.set_model_props(graph, change({p.key: p.value for p in graph.metadata_props}))
    onnx.save(graph, path)
    return path


def test_files_that_cannot_be_used_say_why(model, tmp_path):
    newer = {"batchcls.format_version": "2"}
    (cut := tmp_path / "cut.onnx").write_bytes((model / "model.onnx").read_bytes()[:5000])
    cases = {
        tmp_path / "nowhere": "There is no model",
        tmp_path: "There is no model",
        cut: "damaged",
        rewritten(model, tmp_path / "foreign.onnx", lambda _: {}): "not a batchcls model",
        rewritten(model, tmp_path / "newer.onnx", lambda old: old | newer): "Upgrade",
    }
    for path, reason in cases.items():
        with pytest.raises(batchcls.ModelError, match=reason):
            batchcls.Classifier.load(path)
