"""The model file, as a format that other programs and later releases read."""

import json
import re
import unicodedata
from importlib.resources import files

import numpy as np
import onnx
import onnxruntime
import pyarrow as pa
import pytest

import batchcls
from batchcls.model.file.opening import ModelFile
from batchcls.model.text.encoder import Encoder
from tests.leaks import leaked
from tests.synthetic import make_tickets


def documented_ids(text, lexicon):
    """For texts in which Python's Unicode is like that of `unicode.json`."""
    text = re.sub("[\xad\u200c-\u200f\u202a-\u202c\u2060\ufe0f\ufeff™]", "", text.lower())
    text = unicodedata.normalize("NFKC", re.sub("[\0-\x1f\x7f]", " ", text)).lower()
    for letter, folded in {"ß": "ss", "ς": "σ", "ı": "i", "i\u0307": "i", "\u200b": " "}.items():
        text = text.replace(letter, folded)
    tables = json.loads((files("batchcls.model.text") / "unicode.json").read_text())
    marks, spaces, unspaced = (
        "".join(f"{re.escape(chr(first))}-{re.escape(chr(last))}" for first, last in ranges)
        for ranges in (tables["marks"], tables["spaces"], lexicon["cutting"]["unspaced"])
    )
    known, ids, run = {token: n for n, token in enumerate(lexicon["vocabulary"])}, [], ""
    for word in re.findall(f"[{marks}{unspaced}]|[^{marks}{spaces}{unspaced}]+", text):
        if re.match(f"(?![{marks}])[{unspaced}]", word):
            run = (run + word)[-lexicon["cutting"]["longest_run"] :]
            ids.append(next((known[run[n:]] for n in range(len(run)) if run[n:] in known), 1))
            continue
        run, pieces = "", []
        while word != "##" and (
            starts := [word[:n] for n in range(len(word) + 1) if word[:n] in known]
        ):
            pieces.append(known[starts[-1]])
            word = "##" + word[len(starts[-1]) :]
        ids += pieces if word == "##" else [1]
    return ids


def test_the_documented_steps_score_it_without_batchcls(trained):
    topics = {"city": "北京 北京市 parcel", "money": "refund 退款 환불 straße"}
    model = trained("documented", make_tickets(200, topics=topics), epochs=1)
    session = onnxruntime.InferenceSession(model / "model.onnx")
    card = json.loads(session.get_modelmeta().custom_metadata_map["batchcls.card"])
    assert card["lexicon"]["cutting"]["longest_run"] == 3
    for text in ["My PAR\xadCELS\0is läte!", "𝐑efund STRAẞE", "北京市退 款, 환불 京"]:
        ids = documented_ids(text, card["lexicon"])
        (probabilities,) = session.run(["probabilities"], {"ids": np.array([ids], np.int32)})[0]
        (row,) = batchcls.Classifier.load(model).predict([text]).to_pylist()
        assert card["labels"][probabilities.argmax()] == row["prediction"]
        assert probabilities.max() == pytest.approx(row["confidence"], abs=1e-6)


@pytest.mark.parametrize("precision", ["int8", "float32"])
def test_it_has_standard_operators_and_no_training_row(model, tickets, tmp_path, precision):
    batchcls.export_onnx(model, out=(out := tmp_path / "m.onnx"), precision=precision)
    graph = onnx.load(out)
    onnx.checker.check_model(graph, full_check=True)
    assert {node.domain for node in graph.graph.node} == {""}
    assert leaked(out, model, tickets["text"].to_pylist()) == []
    assert str(model.parent).encode() not in out.read_bytes()


def test_the_search_for_rows_finds_words_in_order_and_ids(model, tickets, tmp_path):
    texts = [text for text in tickets["text"][:9].to_pylist() if len(text.split()) > 6]
    (as_words := tmp_path / "words.json").write_text(json.dumps(texts[0].split()[1:]))
    lexicon = batchcls.Classifier.load(model).file.card.lexicon
    np.savez(
        as_ids := tmp_path / "ids.npz", Encoder(lexicon).encode(pa.array(texts[1:2])).tokens.ids
    )
    assert [leaked(path, model, texts) for path in (as_words, as_ids)] == [texts[:1], texts[1:2]]


def rewritten(model, path, change):
    graph = onnx.load(model / "model.onnx")
    onnx.helper.set_model_props(graph, change({p.key: p.value for p in graph.metadata_props}))
    onnx.save(graph, path)
    return path


def test_files_that_cannot_be_used_say_why(model, tmp_path):
    newer = {"batchcls.format_version": "99"}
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


def test_a_flipped_bit_anywhere_is_noticed(classifier):
    content = classifier.file.content
    version = content.rindex(b"batchcls.format_version")
    places = [*range(0, len(content), len(content) // 200), *range(version, version + 30)]
    for place in [*places, *range(len(content) - 90, len(content))]:
        damaged = bytearray(content)
        damaged[place] ^= 1 << place % 8
        with pytest.raises(batchcls.ModelError, match="damaged"):
            ModelFile(bytes(damaged), "model.onnx")
