import json
import os
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from batchcls.errors import InputError, OutputError, UsageError
from batchcls.model.classifier import Classifier
from batchcls.scoring.job import score
from batchcls.scoring.mirror.receipts import RECEIPT_KEY, read_receipt
from batchcls.stored import LaterVersion
from tests.scoring.lakes import counts, parquet_bytes
from tests.storage.stores import contents, names, put


def test_a_rerun_redoes_exactly_what_changed(any_lake):
    lake = any_lake
    ids = lake.add("dt=1/a.parquet")
    lake.add("dt=2/a.parquet")
    assert counts(lake.score()) == (2, 0, 0)
    before = lake.snapshot()
    assert counts(lake.score()) == (0, 2, 0) and lake.snapshot() == before
    ids += lake.add("dt=2/a.parquet", "dt=3/a.parquet")
    assert counts(lake.score()) == (2, 1, 0) and lake.ids() == ids
    assert counts(lake.score(force=True)) == (3, 0, 0)


@pytest.mark.parametrize(
    "option",
    [
        {"keep": ["id"]},
        {"top_k": 2},
        {"min_confidence": 0.5},
        {"prefix": "p_"},
        {"text_columns": ["text", "text"]},
        {"format": "parquet"},
    ],
)
def test_an_option_that_changes_results_is_in_the_receipt(lake, option):
    lake.add("a.parquet")
    runs = [lake.score(), lake.score(**option), lake.score(**option), lake.score()]
    assert [run.files_scored for run in runs] == [1, 1, 0, 1]


def test_options_that_change_nothing_redo_nothing(lake, model):
    lake.add("a.parquet")
    lake.score()
    assert counts(lake.score(model=model, threads=1, text_columns="text")) == (0, 1, 0)


def test_new_only_keeps_what_an_earlier_model_scored(lake, other_model):
    lake.add("dt=1/a.parquet", "dt=2/a.parquet")
    old = lake.score().model_id
    lake.add("dt=2/a.parquet", "dt=3/a.parquet")
    new = lake.score(model=other_model, new_only=True).model_id
    assert [lake.read(name)["model_id"][0].as_py() for name in lake.outputs()] == [old, new, new]
    assert counts(lake.score(model=other_model)) == (1, 2, 0)
    with pytest.raises(UsageError):
        lake.score(new_only=True, force=True)


def test_a_dry_run_shows_the_plan_and_changes_nothing(run, model, lake):
    lake.add("dt=1/a.parquet", "dt=2/old.parquet")
    assert len(lake.score(dry_run=True).plan) == 2 and lake.target.kind() == "missing"
    lake.score()
    lake.drop("dt=2/old.parquet")
    lake.add("dt=2/new.parquet")
    before = lake.snapshot()
    plan = run(*lake.command(model, "--dry-run", "--orphans", "replace")).summary["plan"]
    assert [(step["action"], step["file"]) for step in plan] == [
        ("score", f"{lake.source}/dt=2/new.parquet"),
        ("skip", f"{lake.source}/dt=1/a.parquet"),
        ("delete", f"{lake.target}/dt=2/old.parquet"),
    ]
    assert lake.snapshot() == before


def test_a_partition_scored_on_its_own_is_not_scored_again(lake, classifier):
    lake.add("dt=1/a.parquet", "dt=2/a.parquet")
    score(str(lake.source / "dt=1"), str(lake.target / "dt=1"), model=classifier)
    assert counts(lake.score()) == (1, 1, 0)


def test_an_input_that_changes_while_it_is_read_fails(lake, monkeypatch):
    lake.add("a.parquet")
    label = Classifier.label

    def label_then_rewrite(*arguments):
        lake.add("a.parquet", rows=9)
        return label(*arguments)

    monkeypatch.setattr(Classifier, "label", label_then_rewrite)
    with pytest.raises(InputError, match="changed during the run"):
        lake.score()
    assert names(lake.target) == []


@pytest.mark.parametrize("content", [b"", b"notes", b"PAR1 damaged \x04\0\0\0PAR1", "parquet"])
def test_a_file_of_someone_else_is_replaced_only_on_request(lake, tickets, content):
    ids = lake.add("a.parquet", "b.parquet")
    put(lake.target / "b.parquet", parquet_bytes(tickets) if content == "parquet" else content)
    before = lake.snapshot()
    with pytest.raises(OutputError, match=r"b\.parquet.*overwrite"):
        lake.score(force=True)
    assert lake.snapshot() == before
    lake.score(overwrite=True)
    assert lake.ids() == ids


def test_files_of_someone_else_are_never_deleted(lake):
    lake.add("dt=1/a.parquet")
    lake.score()
    theirs = {
        "dt=1/copy.parquet": (lake.target / "dt=1/a.parquet").read_bytes(),
        "dt=1/.draft.tmp": b"x",
        "README": b"x",
    }
    for name, content in theirs.items():
        put(lake.target / name, content)
    lake.score(orphans="delete", overwrite=True, force=True)
    assert theirs.items() <= lake.snapshot().items()


def test_the_input_is_never_the_output(lake, disk, classifier, tmp_path):
    lake.add("dt=1/a.parquet")
    (tmp_path / "link").symlink_to("in")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/dt=1").symlink_to("../in/dt=1")
    before = contents(lake.source)
    for source, target in [
        ("in/dt=1/a.parquet", "link/dt=1/a.parquet"),
        ("in/dt=1/a.parquet", "in/dt=1"),
        ("in", "link"),
        ("in", "in/scored"),
        ("in/dt=1", "in"),
        ("in/*/*.parquet", "in/scored"),
        ("in", "out"),
    ]:
        with pytest.raises(UsageError):
            score(str(disk / source), str(disk / target), model=classifier, overwrite=True)
    assert contents(lake.source) == before


def test_a_pipe_is_not_replaced(lake, classifier):
    lake.add("a.parquet")
    os.mkfifo(lake.target.path)
    with pytest.raises(UsageError, match="pipe"):
        score(str(lake.source / "a.parquet"), str(lake.target), model=classifier, overwrite=True)


def test_a_glob_may_write_to_a_folder_that_it_cannot_match(lake, classifier):
    lake.add("a.parquet")
    source, target = str(lake.source / "*.parquet"), str(lake.source / "scored")
    assert [score(source, target, model=classifier).files_scored for _ in range(2)] == [1, 0]


@pytest.mark.parametrize("rival", ["a.CSV.gz", "a.parquet/b.parquet"])
def test_inputs_that_would_share_a_name_stop_the_run(lake, rival):
    lake.add("0.parquet", "a.pq", rival)
    with pytest.raises(OutputError, match="share the output name"):
        lake.score()
    assert lake.target.kind() == "missing"


def with_receipt(location, receipt, rows):
    with pq.ParquetWriter(location.path, rows.schema) as writer:
        writer.write_table(rows)
        writer.add_key_value_metadata({RECEIPT_KEY: json.dumps(receipt)})
    return read_receipt(location)


def test_receipts_stay_readable_across_releases(disk):
    first_release = {
        "version": 1,
        "input": "/in/a.csv",
        "input_size": 10,
        "input_version": "1798873901642629132",
        "output": "a.parquet",
        "model_id": "0123456789ab",
        "options": {"text_columns": ["text"]},
        "generation": 0,
        "empty_rows": 0,
        "bad_rows": 0,
        "tally": {"rows": 1, "labels": {"billing": 1}},
        "baseline": {"rows": 9, "means": {}, "deviations": {}, "labels": {}},
    }
    file, rows = disk / "a.parquet", pa.table({"id": [1]})
    assert with_receipt(file, first_release, rows).tally.labels == {"billing": 1}
    assert with_receipt(file, first_release | {"added_later": "x" * 100_000}, rows)
    assert with_receipt(file, first_release, rows[:0]) is None


def test_an_output_of_a_later_release_is_refused_as_such(lake):
    lake.add("a.parquet")
    lake.score()
    with pytest.raises(LaterVersion):
        with_receipt(lake.target / "a.parquet", {"version": 99}, lake.read("a.parquet"))
    with pytest.raises(OutputError, match=r"a\.parquet is from a later release.*Upgrade"):
        lake.score()
    assert counts(lake.score(overwrite=True)) == (1, 0, 0)


def test_an_input_replaced_under_the_same_size_and_time_is_scored_again(lake):
    put(source := lake.source / "a.csv", b"id,text\n1,late parcel\n")
    lake.score()
    before = Path(source.path).stat()
    time.sleep(0.02)  # The kernel's clock for files moves in steps.
    put(source, b"id,text\n2,late parcel\n")
    os.utime(source.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert counts(lake.score()) == (1, 0, 0) and lake.ids() == ["2"]


def test_what_is_not_a_file_fails_alone_and_hangs_nothing(lake, tmp_path):
    ids = lake.add("a.parquet", "lost+found/#12")
    os.mkfifo(tmp_path / "in/pipe.csv")
    (tmp_path / "in/loop.csv").symlink_to("loop.csv")
    with pytest.raises(InputError, match=r"loop\.csv cannot be read") as caught:
        lake.score()
    assert "device or a pipe" in caught.value.summary.failures[1].error
    assert counts(caught.value.summary) == (1, 0, 2) and lake.ids() == ids[:5]


def test_long_names_are_scored_while_their_output_has_room(lake):
    put(lake.source / f"{'x' * 240}.csv", b"id,text\n1,late\n2,one,too many\n")
    assert lake.score(max_bad_rows=1).rows_bad == 1 and len(names(lake.target)) == 3
    put(lake.source / f"{'x' * 251}.csv", b"id,text\n1,late\n")
    with pytest.raises(InputError, match="Shorten it"):
        lake.score(max_bad_rows=1)
    assert lake.marked() == set()


def test_a_share_for_a_teacher_that_is_not_there_redoes_nothing(lake):
    lake.add("a.parquet")
    lake.score()
    assert counts(lake.score(teacher_share=0)) == (0, 1, 0)
