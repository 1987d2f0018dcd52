"""OUT holds exactly the labelled rows of one snapshot of IN, and only what changed is scored."""

import gzip
import json
from collections import Counter

import pyarrow as pa
import pytest

import batchcls
from batchcls import DriftError, InputError, OutputError, UsageError
from tests.lakehouse.tables import by_id
from tests.storage.stores import contents, names, put


@pytest.fixture
def scored(pair):
    """Two files in each of two partitions, scored."""
    pair.source.create(pair.rows("a", "b"))
    pair.source.append(pair.rows("a", "b"))
    assert pair.score().rows == 20
    return pair


@pytest.fixture
def other(other_model):
    return batchcls.Classifier.load(other_model)


def test_the_command_creates_a_table_that_polars_reads_and_a_rerun_commits_nothing(
    any_pair, run, model
):
    pair = any_pair
    pair.source.create(pair.rows("a", "b", None))
    done = run(*pair.command(model, "--top-k", "2"))
    assert (done.returncode, done.stderr) == (0, "")
    pair.assert_in_step(top_k=2)
    assert by_id(pair.target.read_with_polars()) == pair.fresh(top_k=2)
    assert done.summary["source_snapshot"] == pair.source.version == pair.target.record["snapshot"]
    assert done.summary["output_snapshot"] == pair.target.version
    assert pair.target.record["source"] == pair.source.uri
    assert pair.target.record["model_id"] == pair.classifier.model_id
    assert pair.target.record["options"] == {"text_columns": ["text"], "top_k": 2}

    before = contents(pair.target.root)
    again = pair.score(top_k=2)
    assert (again.rows, again.rows_skipped, again.output_snapshot) == (0, 15, None)
    assert contents(pair.target.root) == before


def test_an_append_scores_the_new_rows_alone(scored):
    scored.source.append(scored.rows("b", "c", each=3))
    done = scored.score()
    assert (done.rows, done.rows_skipped) == (6, 20)
    scored.assert_in_step()


def test_deleted_rows_leave_and_stay_in_the_history(scored):
    then, rows = scored.target.version, scored.fresh()
    scored.source.delete([0, 1])
    assert scored.score().rows == 3  # The rest of their file.
    scored.assert_in_step()
    assert by_id(scored.target.read(then)) == rows


def test_a_table_may_start_and_end_without_rows(pair):
    pair.source.create(pair.rows("a"))
    pair.source.delete(range(5))
    pair.score()
    assert pair.target.read().column_names[:4] == ["id", "text", "dt", "prediction"]
    pair.source.append(pair.rows("a"))
    pair.score()
    pair.source.delete(range(10))
    pair.score()
    assert len(pair.target.read()) == 0


def test_compacting_the_output_costs_nothing_until_a_partition_changes(scored):
    scored.target.compact()
    assert scored.score().output_snapshot is None
    scored.source.append(scored.rows("a"))
    assert scored.score().rows == 5
    scored.target.vacuum()
    scored.source.delete([5])
    assert scored.score().rows == 9
    scored.assert_in_step()


def test_what_someone_changed_in_the_output_is_put_right(scored):
    first = scored.target.version
    scored.target.delete([0])
    assert scored.score(partitions="dt=b").rows == 0
    scored.source.append(scored.rows("b"))
    scored.score(partitions="dt=b")
    assert scored.score().rows == 10
    scored.assert_in_step()
    scored.target.restore(first)
    assert scored.score().rows
    scored.assert_in_step()


def test_a_new_model_or_option_redoes_all(scored, other):
    assert scored.score(model=other).rows == 20
    scored.assert_in_step(other)
    for options in ({"min_confidence": 0.9}, {"top_k": 1}, {"prefix": "new_"}, {}):
        assert scored.score(**options).rows == 20
        scored.assert_in_step(**options)
    assert scored.score(force=True).rows == 20
    scored.assert_in_step()


def test_new_only_keeps_earlier_labels_but_not_other_rows(scored, other):
    scored.source.append(scored.rows("a"))
    assert scored.score(model=other, min_confidence=0.5, new_only=True).rows == 5
    models = Counter(scored.target.read()["model_id"].to_pylist())
    assert models == {scored.classifier.model_id: 20, other.model_id: 5}
    assert scored.score(model=other, min_confidence=0.5).rows == 20
    assert scored.score(where="dt=b", new_only=True).rows_filtered == 15
    assert set(scored.target.read()["dt"].to_pylist()) == {"b"}


@pytest.mark.parametrize("by", [["dt"], []])
@pytest.mark.parametrize("deletes", [False, True])
def test_a_new_column_comes_in_the_same_commit(pair, by, deletes):
    pair.source.create(pair.rows("a", "b"), by)
    pair.score(top_k=1)
    pair.source.append(pair.rows("c", channel="mail"))
    assert pair.score(top_k=1, dry_run=True).plan[0].reason == "gains channel"
    if deletes:
        pair.source.delete([0])
    commits = len(list(pair.target.table.history()))
    assert pair.score(top_k=1).rows == 5 + deletes * (4 if by else 9)
    assert len(list(pair.target.table.history())) == commits + 1
    pair.assert_in_step(top_k=1)
    assert pair.target.read().column_names[:5] == ["id", "text", "dt", "channel", "prediction"]


def test_a_new_column_of_local_times_leaves_the_table_readable(scored):
    scored.source.drop()
    scored.source.create(scored.rows("a", seen=pa.scalar(1, pa.timestamp("us"))))
    scored.score()
    scored.assert_in_step()


@pytest.mark.parametrize("by", [["dt"], [], ["channel", "dt"]])
def test_a_source_that_is_dropped_and_made_again(scored, by):
    scored.source.drop()
    rows = scored.rows("b", "c", channel="mail")
    scored.source.create(rows.set_column(0, "id", rows["id"].cast(pa.string())), by)
    assert scored.score().rows == 10
    scored.assert_in_step()
    assert scored.score().output_snapshot is None


def test_partitions_limit_a_run_and_follow_a_deletion(pair):
    pair.source.create(pair.rows("a", "b", "c d/é"))
    assert pair.score(partitions=["dt=a", "dt=c d%2Fé"]).rows == 10
    assert set(pair.target.read()["dt"].to_pylist()) == {"a", "c d/é"}
    pair.source.delete([*range(5), 10])
    pair.score(partitions="dt=a")
    assert [row["id"] for row in by_id(pair.target.read())] == list(range(10, 15))
    with pytest.raises(InputError, match=r"matches no file .* such as dt=c"):
        pair.score(partitions="dt=z")
    with pytest.raises(UsageError, match="Run once without"):
        pair.score(partitions="dt=b", prefix="new_")
    assert pair.score(prefix="new_").rows == 9
    pair.assert_in_step(prefix="new_")


def test_the_null_partition_can_be_named(pair):
    pair.source.create(pair.rows("a", None))
    with pytest.raises(InputError, match="A null is spelt") as refused:
        pair.score(partitions="dt=null")
    pair.score(partitions="dt=" + str(refused.value).split()[-1].rstrip("."))
    assert pair.target.read()["dt"].to_pylist() == [None] * 5


def test_keep_carries_the_partition_columns_too(scored):
    scored.score(keep="id")
    assert scored.target.read().column_names[:3] == ["id", "dt", "prediction"]
    scored.source.append(scored.rows("a", channel="mail"))
    assert scored.score(keep="id").rows == 5


def test_a_dry_run_shows_the_plan_and_changes_nothing(pair):
    pair.source.create(pair.rows("a", "b"))
    assert [step.reason for step in pair.score(dry_run=True).plan] == ["new", "new"]
    assert not pair.target.exists() and not names(pair.target.root)
    pair.score()
    pair.source.delete([0])
    before = contents(pair.target.root)
    assert [step.action for step in pair.score(dry_run=True).plan] == ["score", "skip", "delete"]
    assert contents(pair.target.root) == before


def test_a_drift_alarm_commits_nothing_until_the_rows_are_accepted(scored):
    rows = scored.rows("a", each=60)
    scored.source.append(rows.set_column(1, "text", [["refund 漢字 8812 zzqx 99 kkwj"] * 60]))
    before = contents(scored.target.root)
    with pytest.raises(DriftError, match="Partition dt=a has drifted") as alarm:
        scored.score(fail_on_drift=True)
    assert alarm.value.summary.output_snapshot is None
    assert contents(scored.target.root) == before
    assert scored.score().drift[0].alarms
    scored.source.append(scored.rows("a"))
    assert scored.score(fail_on_drift=True).rows == 5
    scored.assert_in_step()


def test_a_partition_of_which_the_model_knows_nothing_fails_every_run_that_covers_it(scored):
    rows = scored.rows("a", "z", each=60)
    scored.source.append(rows.set_column(1, "text", [[""] * 120]))
    for count, failing in ((120, ["dt=a", "dt=z"]), (0, ["dt=z"])):
        with pytest.raises(DriftError, match="knows no word in any of the 60 rows") as alarm:
            scored.score()
        assert [d.partition for d in alarm.value.summary.drift if d.fails_run] == failing
        assert alarm.value.summary.rows == count
    scored.source.append(scored.rows("b"))
    with pytest.raises(DriftError):
        scored.score(fail_on_drift=True)
    scored.assert_in_step()
    assert scored.score(partitions="dt=b").drift == []
    scored.source.delete(rows["id"].to_pylist())
    assert scored.score().drift == []


def test_another_table_is_changed_only_with_overwrite(pair):
    pair.source.create(pair.rows("a"))
    pair.target.create(pa.table({"name": ["kept"], "id": ["x"]}), ["name"])
    theirs, before = pair.target.version, contents(pair.target.root)
    with pytest.raises(OutputError, match="did not make"):
        pair.score()
    assert contents(pair.target.root) == before
    pair.score(overwrite=True)
    pair.assert_in_step(once_partitioned_by=["name"])
    assert pair.target.read(theirs)["name"].to_pylist() == ["kept"]


def test_the_output_of_another_source_is_changed_only_with_overwrite(scored, kind, disk):
    scored.source = kind(disk, "reviews")
    scored.source.create(scored.rows("a"))
    with pytest.raises(OutputError, match=r"rows of another table.*events"):
        scored.score()
    scored.target.root.fs.delete_dir((scored.target.root / "_batchcls").path)
    with pytest.raises(OutputError, match=r"rows of another table.*events"):
        scored.score()
    scored.score(overwrite=True)
    scored.assert_in_step()


def test_the_source_is_never_the_output(scored):
    with pytest.raises(UsageError):
        batchcls.score(
            scored.source.uri, scored.source.uri, model=scored.classifier, overwrite=True
        )


def test_a_lost_ledger_costs_a_run_and_a_later_one_is_refused(scored):
    (name,) = names(scored.target.root / "_batchcls")
    put(
        scored.target.root / f"_batchcls/{name}",
        gzip.compress(json.dumps({"version": 99}).encode()),
    )
    with pytest.raises(OutputError, match="later release"):
        scored.score()
    scored.target.root.fs.delete_dir((scored.target.root / "_batchcls").path)
    assert scored.score().rows == 20
    scored.assert_in_step()


def test_a_file_that_cannot_be_read_commits_nothing(scored):
    old = set(names(scored.source.root))
    scored.source.append(scored.rows("c", "d"))
    last = max(name for name in set(names(scored.source.root)) - old if name.endswith(".parquet"))
    scored.source.root.fs.delete_file((scored.source.root / last).path)
    before = contents(scored.target.root)
    with pytest.raises(InputError, match=r"does not exist.*vacuumed"):
        scored.score()
    assert contents(scored.target.root) == before
