"""What a release stored opens in every later one. Never change a sample: add a folder."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import batchcls
from batchcls.scoring.receipts import read_receipt
from batchcls.storage.location import Location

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


def test_the_model_folder_exports_as_it_did(stored, tmp_path):
    batchcls.export_onnx(folder := shutil.copytree(stored, tmp_path / "model"))
    assert_scores_as_it_did(folder, stored)


def test_the_receipt_is_read(stored):
    receipt = read_receipt(Location.of(stored.with_suffix(".parquet")))
    assert (receipt.model_id, receipt.tally.rows) == (batchcls.inspect(stored).model_id, 12)
