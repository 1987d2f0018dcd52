"""A model with a teacher, from training to scoring."""

import copy
import pickle
import shutil
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import batchcls
from batchcls.evaluation.copies import fingerprints
from batchcls.model.file.opening import ModelFile
from batchcls.model.trust.decisions import Rule
from batchcls.training.data.unlabelled import draw_sample
from batchcls.training.export import teacher as teacher_export
from batchcls.training.teacher import classifier as teacher_classifier
from tests.leaks import leaked
from tests.synthetic import TOPICS, make_tickets
from tests.teacher.teachers import RARE, SECRET, write_teacher

FRESH = make_tickets(2000, seed=2)


@pytest.fixture(scope="module")
def pupil(taught):
    return batchcls.Classifier.load(taught)


def test_the_textcnn_learns_from_unlabelled_rows_and_the_teachers_words(taught, pupil):
    facts = batchcls.inspect(pupil).teacher
    assert (facts.helps, facts.distilled, facts.rows_unlabelled) == (True, True, 151)
    assert batchcls.evaluate(FRESH, model=pupil, teacher_share=0).accuracy > 0.85
    assert pupil.predict(RARE.values(), teacher_share=0)["prediction"].to_pylist() == list(RARE)
    assert not any(leaked(path, taught, [SECRET]) for path in taught.iterdir())
    assert "quack" not in (taught / "vocab.txt").read_text()


@pytest.mark.parametrize("share", [0, 0.2, 0.5, 1])
def test_a_share_sends_about_that_many_rows_and_stays_calibrated(pupil, share):
    result = batchcls.evaluate(FRESH, model=pupil, teacher_share=share)
    assert result.rows_to_teacher / result.rows == pytest.approx(share, abs=0.15 * (0 < share < 1))
    assert result.calibration_error < 0.06
    cautious = batchcls.evaluate(FRESH, model=pupil, teacher_share=share, target_precision=0.93)
    assert cautious.precision_of_labelled >= 0.93


def test_only_doubtful_rows_change_and_each_by_itself(pupil):
    texts = [*FRESH["text"][:200].to_pylist(), None, "???"]
    alone, usual = (
        pupil.predict(texts, teacher_share=0),
        pupil.predict(texts, top_k=1, explain=True),
    )
    own = alone["confidence"].to_numpy()[:200]
    is_changed = own != usual["confidence"].to_numpy()[:200]
    assert 0 < own[is_changed].max() < own[~is_changed].min()
    for text, row in zip(texts, usual.to_pylist(), strict=True):
        (single,) = pupil.predict([text], explain=True).to_pylist()
        assert (single["prediction"], single["explanation"]) == (
            row["prediction"],
            row["explanation"],
        )
        if row["prediction"]:
            assert single["confidence"] == pytest.approx(row["confidence"], abs=1e-5)
            assert row["top_k"] == [{"label": row["prediction"], "probability": row["confidence"]}]
            assert row["explanation"] and all(phrase in text for phrase in row["explanation"])
    assert usual["prediction"].null_count == 2


def test_the_command_counts_the_rows_and_redoes_them_for_another_share(run, taught, tmp_path):
    pq.write_table(FRESH, source := tmp_path / "in.parquet")

    def score(*flags):
        env = {"PYTHONPROFILEIMPORTTIME": "1"}
        return run("score", source, tmp_path / "out.parquet", "--model", taught, *flags, env=env)

    usual, again, none = score(), score(), score("--teacher-share", 0)
    assert usual.summary["teacher_share"] == 0.2 and 100 < usual.summary["rows_to_teacher"] < 700
    assert [(r.summary["rows"], r.summary["rows_to_teacher"]) for r in (again, none)] == [
        (0, 0),
        (2000, 0),
    ]
    assert not any(
        word in usual.stderr for word in ("tensorflow", "huggingface", "The teacher saw")
    )
    pq.write_table(pa.table({"text": ["please help with my order today"] * 500}), source)
    assert "The teacher saw 100% of the rows, not about 20%" in score().stderr


def test_it_is_one_sealed_onnx_file_that_pickles(pupil):
    content = pupil.file.content
    onnx.checker.check_model(onnx.load_from_string(content))
    session = onnxruntime.InferenceSession(content)
    assert session.run(None, {"ids": np.array([[5, 6]], np.int32)})[0].shape == (1, 4)
    texts = FRESH["text"][:50]
    assert pickle.loads(pickle.dumps(pupil)).predict(texts) == pupil.predict(texts)
    with pytest.raises(batchcls.ModelError, match="damaged"):
        ModelFile(content[:999] + bytes([content[999] ^ 1]) + content[1000:], "model.onnx")


def test_it_exports_again_in_float32_and_without_its_teacher(run, taught, pupil, tmp_path, caplog):
    folder, texts = shutil.copytree(taught, tmp_path / "model"), FRESH["text"][:500]
    (folder / "model.onnx").unlink()
    assert batchcls.export_onnx(folder).model_id == pupil.model_id
    exact = batchcls.export_onnx(folder, out=tmp_path / "exact.onnx", precision="float32")
    found = batchcls.Classifier.load(exact.file).predict(texts, teacher_share=1)["confidence"]
    assert (
        np.abs(found.to_numpy() - pupil.predict(texts, teacher_share=1)["confidence"]).mean() < 0.01
    )
    done = run("export-onnx", "--model", folder, "--out", tmp_path / "lone.onnx", "--no-teacher")
    lone = batchcls.Classifier.load(done.summary["file"])
    assert lone.model_id != pupil.model_id and lone.file.teacher is None
    expected = pupil.predict(texts, teacher_share=0).select([0, 1])
    assert lone.predict(texts, teacher_share=0.5).select([0, 1]) == expected
    assert "has no teacher" in caplog.text


def test_a_ruined_teacher_is_not_exported(taught, tmp_path, monkeypatch):
    monkeypatch.setattr(teacher_export.EncoderGraph, "_layer", lambda _, state, layer: state)
    with pytest.raises(batchcls.ModelError, match="teacher's graph changes"):
        batchcls.export_onnx(taught, out=tmp_path / "m.onnx")


def test_inspect_and_the_report_show_the_choice(taught):
    shares = batchcls.inspect(taught).shares
    assert [each.share for each in shares] == [0, 0.05, 0.1, 0.2, 0.5, 1]
    assert shares[-1].accuracy >= shares[0].accuracy and shares[-1].rows_per_second > 0
    assert "the default: 20.0%" in (taught / "report.html").read_text()


def test_a_teacher_that_does_not_help_changes_nothing(tmp_path, tickets, caplog):
    given = {"validation": tickets[300:600], "epochs": 2}
    foolish = write_teacher(tmp_path / "foolish", is_wise=False)
    plain = batchcls.train(tickets[:300], model=tmp_path / "a", **given)
    other = batchcls.train(
        tickets[:300], model=tmp_path / "b", teacher=foolish, unlabelled=FRESH, **given
    )
    assert (other.teacher.helps, other.teacher_share) == (False, 0) and "of no help" in caplog.text
    one, two = (batchcls.Classifier.load(s.file).predict(FRESH["text"]) for s in (plain, other))
    assert one.select([0, 1]) == two.select([0, 1])


def test_lists_of_labels_can_be_taught(tmp_path, wise):
    def mixed(rows, seed):
        pairs = zip(*(make_tickets(rows, s).to_pylist() for s in (seed, seed + 1)), strict=True)
        parts = [[a, b][: 1 + a["id"] % 2] for a, b in pairs]
        texts = [" ".join(row["text"] for row in part) for part in parts]
        return pa.table({"text": texts, "label": [sorted({r["label"] for r in p}) for p in parts]})

    given = {"validation": mixed(300, 2), "teacher": wise, "unlabelled": mixed(600, 4), "epochs": 3}
    batchcls.train(mixed(40, 0), model=tmp_path, **given)
    alone, asked = (
        batchcls.evaluate(mixed(500, 6), model=tmp_path, teacher_share=s) for s in (0, 1)
    )
    assert min(alone.micro_f1, asked.micro_f1) > 0.88 and asked.rows_to_teacher == 500


def test_fine_tuning_is_kept_where_it_pays(tmp_path, wise, monkeypatch):
    """The label is whether two topics meet, which no head on the frozen vectors can tell well."""
    monkeypatch.setattr(teacher_classifier, "FEWEST_TUNING_ROWS", 100)
    monkeypatch.setattr("batchcls.training.teacher.tuning.LEARNING_RATE", 0.02)

    def paired(rows, seed):
        draw, words = np.random.default_rng(seed), [w.split() for w in TOPICS.values()]
        topics = draw.integers(4, size=(rows, 2)) % 2
        texts = [
            f"{draw.choice(words[a])} {draw.choice(words[b + 2])} {n}x"
            for n, (a, b) in enumerate(topics)
        ]
        return pa.table({"text": texts, "label": topics[:, 0] == topics[:, 1]})

    given = {"validation": paired(300, 1), "teacher": wise, "epochs": 1, "linear_branch": False}
    summary = batchcls.train(paired(1500, 0), model=tmp_path, **given)
    assert summary.teacher.fine_tuned
    assert batchcls.evaluate(paired(300, 2), model=tmp_path, teacher_share=1).accuracy > 0.95


def test_the_sample_is_even_and_has_no_copy_blank_or_validation_text():
    texts = ["".join(chr(97 + int(digit)) for digit in f"{n:05}") for n in range(20_000)]
    batches = [pa.array([*texts[n : n + 500], " ", None, "again"]) for n in range(0, 20_000, 500)]
    excluded = fingerprints(pa.chunked_array([[text.upper() for text in texts[::2]]]))
    sample = draw_sample(batches, 1000, excluded, seed=0).texts.to_pylist()
    assert len(set(sample)) == 1000 and set(sample) <= {"again", *texts[1::2]}
    assert all(
        200 < len(set(sample) & set(texts[n : n + 5000])) < 300 for n in range(0, 20_000, 5000)
    )


def test_unlabelled_rows_need_a_teacher_and_few_labels_suggest_one(tickets, tmp_path, caplog):
    with pytest.raises(batchcls.UsageError, match="teacher='auto'"):
        batchcls.train(tickets, model=tmp_path, unlabelled=tickets)
    with caplog.at_level("INFO", "batchcls"):
        batchcls.train(tickets[:20], model=tmp_path, epochs=1)
    assert "teacher='auto'" in caplog.text


def test_top_k_starts_with_the_prediction_under_either_rule(pupil):
    file, card = copy.copy(pupil.file), pupil.file.card
    file.card = replace(card, referral=replace(card.referral, rule=Rule(weights=[30, 1, 1, 1])))
    rows = (
        batchcls.Classifier(file).predict([None, *FRESH["text"].to_pylist()], top_k=2).to_pylist()
    )
    assert all(row["top_k"][0]["label"] == row["prediction"] for row in rows[1:])
    assert any(row["top_k"][0]["probability"] < row["top_k"][1]["probability"] for row in rows[1:])


def test_texts_that_differ_only_past_the_cut_are_one_text():
    texts = pa.array([SECRET * 200 + end for end in ("alpha", "beta", "gamma")])
    assert len(draw_sample([texts], 9, fingerprints(pa.chunked_array([["x"]])), seed=0).texts) == 1


def test_unlabelled_files_have_a_format_of_their_own(tmp_path, wise):
    (pool := tmp_path / "pool.txt").write_text("\n".join(FRESH["text"][:40].to_pylist()))
    given = {"teacher": wise, "unlabelled": pool, "validation": FRESH[-200:], "epochs": 1}
    with pytest.raises(batchcls.InputError, match="`format` is `unlabelled_format`"):
        batchcls.train(make_tickets(30), model=tmp_path, **given)
    summary = batchcls.train(make_tickets(30), model=tmp_path, unlabelled_format="lines", **given)
    assert summary.teacher.rows_unlabelled == 40


def test_false_is_no_teachers_name_and_none_keeps_the_teacher(taught, tmp_path):
    with pytest.raises(batchcls.UsageError, match="`teacher` is False"):
        batchcls.train(FRESH, model=tmp_path, teacher=False)
    batchcls.export_onnx(taught, out=tmp_path / "a.onnx", teacher=None, precision=None)
    assert batchcls.Classifier.load(tmp_path / "a.onnx").file.teacher
