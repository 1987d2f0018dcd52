"""What a release stored opens in every later one. Never change a sample: add a folder."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import pyarrow.parquet as pq
import pytest

import batchcls
from batchcls.model.file.card import CARD
from batchcls.scoring.mirror.receipts import RECEIPT_KEY
from batchcls.stored import LaterVersion, StoredFormat, to_json

MODELS = sorted(path.parent for path in Path(__file__).parent.glob("v*/*/model.onnx"))


@pytest.fixture(params=MODELS, ids=lambda path: f"{path.parent.name}-{path.name}")
def stored(request):
    return request.param


def assert_scores_as_it_did(model, stored):
    then = pq.read_table(stored.with_suffix(".parquet"))
    now = batchcls.Classifier.load(model).predict(then["text"])
    assert now.select([0, 2]).to_pylist() == then.select(["prediction", "model_id"]).to_pylist()
    assert np.allclose(now["confidence"], then["confidence"], atol=1e-4)


def test_the_model_file_scores_as_it_did(stored):
    assert_scores_as_it_did(stored / "model.onnx", stored)


def test_the_model_folder_exports_and_a_new_graph_gets_a_new_id(stored, tmp_path):
    summary = batchcls.export_onnx(folder := shutil.copytree(stored, tmp_path / "model"))
    graphs = [onnx.load(each / "model.onnx").graph for each in (stored, folder)]
    assert (summary.model_id == batchcls.inspect(stored).model_id) == (graphs[0] == graphs[1])
    then = pq.read_table(stored.with_suffix(".parquet"))
    now = batchcls.Classifier.load(folder).predict(then["text"])
    assert now["prediction"].to_pylist() == then["prediction"].to_pylist()
    assert np.allclose(now["confidence"], then["confidence"], atol=0.01)


def test_its_output_is_skipped_on_a_rerun(stored, tmp_path):
    """Only the place of the input, and the time that no copy can keep, change in the receipt."""
    source = shutil.copy(stored.with_name("rows.csv"), tmp_path)
    then = pq.ParquetFile(stored.with_suffix(".parquet"))
    receipt = json.loads(then.metadata.metadata[RECEIPT_KEY.encode()]) | {"input": source}
    os.utime(source, ns=(0, int(receipt["input_version"])))
    if "input_revision" in receipt:
        receipt["input_revision"] = str(Path(source).stat().st_ctime_ns)
    with pq.ParquetWriter(output := tmp_path / receipt["output"], then.schema_arrow) as writer:
        writer.write_table(then.read())
        writer.add_key_value_metadata({RECEIPT_KEY: json.dumps(receipt)})
    summary = batchcls.score(source, output, model=stored)
    assert (summary.files_scored, summary.rows_skipped) == (0, 12)


@pytest.mark.parametrize("table", sorted(Path(__file__).parent.glob("v*/scored")))
def test_a_table_is_still_in_step(table, tmp_path):
    source, target = (
        shutil.copytree(table.with_name(n), tmp_path / n) for n in ("events", "scored")
    )
    summary = batchcls.score(source, target, model=table.with_name("single"))
    assert (summary.rows_skipped, summary.output_snapshot) == (12, None)


def test_a_card_may_have_fields_from_a_later_release(stored):
    card = batchcls.Classifier.load(stored).file.card
    fields = json.loads(to_json(card))
    for part in (fields, fields["rule"], fields["training"]):
        part["added_later"] = 1
    assert CARD.load(fields, CARD.version) == card


def test_weights_of_a_later_release_are_refused_as_such(stored, tmp_path):
    folder = shutil.copytree(stored, tmp_path / "model")
    (weights,) = folder.glob("*.npz")
    np.savez(weights, format_version=99)
    with pytest.raises(batchcls.ModelError, match=r"later release.*version 99.*Upgrade"):
        batchcls.export_onnx(folder)


def test_each_version_takes_the_upgrades_that_follow_it():
    @dataclass
    class Note:
        text: str

    steps = [lambda old: {"text": old["body"]}, lambda old: {"text": old["text"].upper()}]
    notes = StoredFormat(Note, steps)
    stored = [({"body": "a"}, 1), ({"text": "b"}, 2), ({"text": "c"}, 3)]
    assert [notes.load(*each).text for each in stored] == ["A", "B", "c"]
    with pytest.raises(LaterVersion):
        notes.load({"text": "d"}, 4)
