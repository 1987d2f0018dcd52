import json
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import batchcls
from batchcls.model.file import slot
from batchcls.scoring import job
from batchcls.storage.locks import locking_file
from tests.jobs.sites import RELEASED_JOBS
from tests.storage.stores import contents, names, put
from tests.synthetic import make_tickets

HOLDOUT = make_tickets(400, seed=3)


def id_of(model):
    return batchcls.inspect(model).model_id


def force(model, current):
    return batchcls.promote(model, current, holdout=HOLDOUT, tolerance=1)


@pytest.fixture
def current(disk):
    return str(disk / "current.onnx")


@pytest.fixture
def any_current(store):
    """On the local disk, then on S3."""
    return str(store / "current.onnx")


def test_the_first_model_needs_no_rival(store, any_current, model):
    summary = batchcls.promote(model, any_current, holdout=HOLDOUT)
    assert (summary.promoted, summary.previous_id, summary.model_id) == (True, None, id_of(model))
    content = (model / "model.onnx").read_bytes()
    kept = f"current.versions/{id_of(model)}.onnx"
    assert contents(store) == {
        "current.onnx": content,
        kept: content,
        "current.versions/history": f"{id_of(model)}\n".encode(),
    }
    with pytest.raises(batchcls.ModelError, match="replaced no model"):
        batchcls.roll_back(any_current)


def test_a_worse_model_changes_nothing(store, any_current, model, poor_model):
    force(model, any_current)
    before = contents(store)
    summary = batchcls.promote(poor_model, any_current, holdout=HOLDOUT)
    assert (summary.promoted, summary.model_id) == (False, id_of(model))
    assert summary.candidate_macro_f1 < 0.5 < summary.previous_macro_f1
    assert contents(store) == before


def test_a_dry_run_compares_the_two_and_changes_nothing(
    run, disk, current, model, poor_model, tmp_path
):
    force(poor_model, current)
    before = contents(disk)
    pq.write_table(HOLDOUT, holdout := tmp_path / "holdout.parquet")
    found = run("promote", model, current, "--holdout", holdout, "--dry-run").summary
    assert (found["promoted"], found["passes"], found["model_id"]) == (
        False,
        True,
        id_of(poor_model),
    )
    new, old = (batchcls.evaluate(HOLDOUT, model=each) for each in (model, poor_model))
    assert found["difference"] == pytest.approx(new.macro_f1 - old.macro_f1, abs=1e-6)
    assert 0.01 < found["difference_margin"] < 0.1
    gains = {name: each.f1 - old.classes[name].f1 for name, each in new.classes.items()}
    assert found["classes_gained"] | found["classes_lost"] == pytest.approx(gains, abs=1e-4)
    labels = (batchcls.Classifier.load(m).predict(HOLDOUT["text"])[0] for m in (model, poor_model))
    assert found["rows_changed"] == pc.not_equal(*labels).combine_chunks().true_count
    same = batchcls.promote(model, model, holdout=HOLDOUT, dry_run=True)
    assert (same.difference, same.difference_margin, same.rows_changed) == (0, 0, 0)
    assert {name: each for name, each in contents(disk).items() if "holdout" not in name} == before


def test_the_tolerance_is_the_most_that_may_be_lost(current, model, poor_model):
    good = force(model, current).candidate_macro_f1
    loss = round(good - batchcls.evaluate(HOLDOUT, model=poor_model).macro_f1, 6)
    assert not batchcls.promote(
        poor_model, current, holdout=HOLDOUT, tolerance=loss - 1e-5
    ).promoted
    assert batchcls.promote(poor_model, current, holdout=HOLDOUT, tolerance=loss).promoted


def test_a_model_copied_in_by_hand_is_one_step_back(store, any_current, model, poor_model):
    put(store / "current.onnx", (poor_model / "model.onnx").read_bytes())
    for _ in range(2):  # A retry must not make the model its own predecessor.
        assert batchcls.promote(model, any_current, holdout=HOLDOUT).promoted
    assert id_of(any_current) == id_of(model)
    assert batchcls.roll_back(any_current) == id_of(any_current) == id_of(poor_model)
    assert batchcls.roll_back(any_current, to=id_of(model)) == id_of(any_current) == id_of(model)


def test_going_back_skips_a_model_that_was_withdrawn(current, model, other_model, poor_model):
    force(model, current)
    force(poor_model, current)
    batchcls.roll_back(current)
    force(other_model, current)
    assert batchcls.roll_back(current) == id_of(model)


def test_a_damaged_model_is_not_replaced_unasked(disk, current, model):
    force(model, current)
    put(disk / "current.onnx", b"damaged")
    with pytest.raises(batchcls.ModelError, match="damaged"):
        force(model, current)
    assert batchcls.roll_back(current, to=id_of(model)) == id_of(current)


@pytest.mark.parametrize("writes_allowed", range(3))
def test_a_failed_promotion_keeps_the_model(
    current, model, other_model, monkeypatch, writes_allowed
):
    force(model, current)
    allowed, publish = iter(range(writes_allowed)), slot.publish

    def failing(location, content):
        if next(allowed, None) is None:
            raise batchcls.OutputError("The disk is full.")
        return publish(location, content)

    with monkeypatch.context() as patch, pytest.raises(batchcls.OutputError):
        patch.setattr(slot, "publish", failing)
        force(other_model, current)
    assert id_of(current) == id_of(model)
    force(other_model, current)
    assert batchcls.roll_back(current) == id_of(model)


def test_a_run_under_way_keeps_its_model(site, tickets, model, other_model, monkeypatch):
    site.land("2027-01-01", tickets)
    site.land("2027-01-02", tickets)
    execute = job.execute

    def promote_first(*arguments):
        force(other_model, site.current)
        return execute(*arguments)

    monkeypatch.setattr(job, "execute", promote_first)
    batchcls.score(site.paths["events"], site.paths["scored"], model=site.current)
    assert id_of(site.current) == id_of(other_model)
    assert set(pq.read_table(site.paths["scored"])["model_id"].to_pylist()) == {id_of(model)}


def test_a_holdout_among_the_training_rows_is_refused(disk, current, model, tickets):
    with pytest.raises(batchcls.InputError, match="100% of the holdout"):
        batchcls.promote(model, current, holdout=tickets[:200], trained_on=tickets)
    assert names(disk) == []


def test_promotions_do_not_overlap(disk, current, model):
    with locking_file(disk / "current.onnx"), pytest.raises(batchcls.BusyError):
        force(model, current)


def test_wrong_usage_is_refused(disk, current, model):
    with pytest.raises(batchcls.UsageError, match=r"not an \.onnx file"):
        force(model, str(disk))
    with pytest.raises(batchcls.UsageError, match="tolerance"):
        batchcls.promote(model, current, holdout=HOLDOUT, tolerance=float("nan"))
    with pytest.raises(batchcls.UsageError, match="not a model id"):
        batchcls.roll_back(current, to="../model")


def test_the_command_goes_back_and_reports_failure(run, current, model, other_model):
    def go_back(*flags):
        return run("roll-back", current, *flags)

    force(model, current)
    force(other_model, current)
    assert json.loads(go_back().stdout) == {"model_id": id_of(model)}
    failed = go_back("--to", "0123")
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    assert "has no 0123.onnx" in failed.stderr


def test_going_back_retraces_every_step_and_then_ends(current, model, other_model):
    for each in (model, other_model, model):
        force(each, current)
    assert [batchcls.roll_back(current) for _ in range(2)] == [id_of(other_model), id_of(model)]
    with pytest.raises(batchcls.ModelError, match="replaced no model"):
        batchcls.roll_back(current)


def test_the_versions_of_the_first_release_are_followed_and_never_spoilt(disk, current):
    released = [RELEASED_JOBS.with_name(name) for name in ("single", "multi")]
    first, second = map(id_of, released)
    for model, own, replaced in zip(released, (first, second), (second, first), strict=True):
        put(disk / f"current.versions/{own}.onnx", sound := (model / "model.onnx").read_bytes())
        put(disk / f"current.versions/{own}.replaced", replaced.encode())
    damaged = bytearray(sound)
    damaged[len(sound) // 4] ^= 1  # In its weights, and its format has no checksum.
    put(disk / "current.onnx", damaged)
    assert batchcls.roll_back(current) == first
    assert (disk / f"current.versions/{second}.onnx").read_bytes() == sound
    with pytest.raises(batchcls.ModelError, match="replaced no model"):
        batchcls.roll_back(current)


def test_a_model_for_another_task_is_refused(disk, current, model, trained, tickets):
    def with_priority(rows):
        return rows.append_column("priority", pc.equal(rows["label"], "billing"))

    force(model, current)
    before = contents(disk)
    priority = trained("priority", with_priority(tickets), label_column="priority", epochs=1)
    with pytest.raises(batchcls.ModelError, match="not for the task"):
        batchcls.promote(priority, current, holdout=with_priority(HOLDOUT))
    with pytest.raises(batchcls.InputError, match="never saw most labels"):
        batchcls.promote(model, current, holdout=with_priority(HOLDOUT), label_column="priority")
    assert contents(disk) == before


def test_a_renamed_label_column_has_to_be_named(current, model, trained, tickets):
    force(model, current)
    renamed = trained("queue", tickets.rename_columns({"label": "queue"}), label_column="queue")
    holdout = HOLDOUT.rename_columns({"label": "queue"})
    with pytest.raises(batchcls.ModelError, match="only renamed, pass `label_column`"):
        batchcls.promote(renamed, current, holdout=holdout)
    assert batchcls.promote(renamed, current, holdout=holdout, label_column="queue").promoted


def test_the_way_back_outlasts_a_lost_file(current, model, other_model):
    force(model, current)
    Path(current).unlink()
    force(other_model, current)
    assert batchcls.roll_back(current) == id_of(model)
