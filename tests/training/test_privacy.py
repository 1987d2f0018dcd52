"""What a model folder must not give away."""

import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import batchcls
from batchcls.training.text.counting import count_words
from batchcls.training.text.tokenizer import CUTTINGS
from tests.leaks import leaked
from tests.synthetic import make_tickets

SECRET = "Zebediah Quackenbush, Wisteria Lane, Ouagadougou: card 4111 5829 7364 9051, Zebediah"
EVERYWHERE = "call 08712460324, 555-867-5309 or ask brunhilde@xanadu.example, key f3a9c27be81d"


def with_texts(table, texts):
    rows = pa.table({"id": [0] * len(texts), "text": texts, "label": ["billing"] * len(texts)})
    return pa.concat_tables([table, rows])


def vocabulary(folder):
    return (folder / "vocab.txt").read_text().splitlines()


@pytest.fixture(scope="module")
def rows(tickets):
    copies = [f"{prefix}{SECRET} #{n}" for n, prefix in enumerate(["", "", "Re: ", "FWD: re: "])]
    signed = [f"{text} {EVERYWHERE}" for text in make_tickets(30, seed=3)["text"].to_pylist()]
    return with_texts(tickets, [*copies, "Thank you, Mr Quackenbush", *signed])


@pytest.fixture(scope="module")
def folder(trained, rows):
    return trained("secrets", rows, epochs=1)


def test_no_part_of_a_secret_is_a_token(folder):
    secrets = f"{SECRET.replace('card', '')} 08712460324 867 5309 brunhilde xanadu f3a9c27be81d"
    tokens = {token.removeprefix("##") for token in vocabulary(folder)}
    assert {"call", "key", "refund"} <= tokens
    assert [t for t in tokens if len(t) > 2 and t in secrets.lower()] == []


def test_only_the_report_holds_rows(folder, rows):
    texts = rows["text"].to_pylist()
    holding = [path.name for path in folder.iterdir() if leaked(path, folder, texts)]
    assert set(holding) <= {"report.html"} and len(list(folder.iterdir())) == 4


def test_the_order_of_the_rows_does_not_show_in_the_vocabulary(rows, tmp_path):
    order = random.Random(0).sample(range(len(rows)), len(rows))
    held = make_tickets(50, seed=9)
    for name, data in [("a", rows), ("b", rows.take(order))]:
        batchcls.train(data, validation=held, model=tmp_path / name, epochs=1)
    assert vocabulary(tmp_path / "a") == vocabulary(tmp_path / "b")


def test_a_rare_word_does_not_get_in_through_its_vector(rows, tmp_path):
    common = [f"w{first}{second} 1 0\n" for first in "abcdefghij" for second in "abcdefghij"]
    (vectors := tmp_path / "v.txt").write_text("".join(["refund 0 1\n", *common, "zebediah 1 1"]))
    settings = {"embeddings": vectors, "vocab_size": 100, "subwords": False, "epochs": 1}
    batchcls.train(rows, model=tmp_path / "m", **settings)
    assert "refund" in vocabulary(tmp_path / "m") and "zebediah" not in vocabulary(tmp_path / "m")


def test_real_messages_leave_no_phone_number(shared_data, trained):
    folder = trained("sms_spam", pq.read_table(shared_data / "sms_spam/train.parquet"), epochs=1)
    assert max(sum(map(str.isdigit, token)) for token in vocabulary(folder)) <= 4


def test_a_card_number_is_no_word_though_the_texts_have_little_else():
    texts = pa.chunked_array([[f"{word} 4111 5829 7364 9051" for word in ("card", "lost", "pin")]])
    counts = count_words(texts, np.arange(3), CUTTINGS["mixed"])
    assert set(counts.words) == {"card", "lost", "pin"}
