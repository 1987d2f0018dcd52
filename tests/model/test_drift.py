"""The alarm on real rows. What a job does about it is in `tests/scoring/test_drift.py`."""

import re
import uuid

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import batchcls
from batchcls.model.options import LabelOptions
from batchcls.model.trust.drift import compare

FRENCH = [
    "Ma carte n'est toujours pas arrivée",
    "Pourquoi mon virement a-t-il été refusé ?",
    "Je voudrais changer mon code secret",
    "On m'a facturé deux fois le même achat",
    "Quel est le taux de change pour un retrait ?",
]


@pytest.fixture(scope="module")
def alarms(shared_data, trained):
    model = trained("banking77", pq.read_table(shared_data / "banking77/train.parquet"), epochs=2)
    classifier = batchcls.Classifier.load(model)

    def alarms(texts):
        tally = classifier.label(pa.array(texts, pa.string()), LabelOptions()).tally()
        return compare(classifier.baseline, tally).alarms

    return alarms


def test_it_is_quiet_on_rows_like_the_training_rows(alarms, shared_data):
    texts = pq.read_table(shared_data / "banking77/test.parquet")["text"].to_pylist()
    random = np.random.default_rng(0)
    assert not alarms(texts)
    assert sum(bool(alarms(random.choice(texts, 50))) for _ in range(300)) <= 3


@pytest.mark.parametrize(
    "texts",
    [
        FRENCH * 10,
        [str(uuid.UUID(int=7**number % 2**128)) for number in range(50, 100)],
        [str(number) for number in range(50)],
    ],
    ids=["french", "uuids", "numbers"],
)
def test_it_fires_on_another_language_and_on_ids(alarms, texts):
    assert re.search("another language, or ids|knows no word in any", alarms(texts)[0])
