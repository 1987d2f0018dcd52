from dataclasses import replace
from pathlib import Path

import pytest

from batchcls.errors import InputError, OutputError
from batchcls.scoring.job import score
from tests.scoring.lakes import counts
from tests.storage.stores import put


def assert_asks(lake, **options):
    before = lake.snapshot()
    with pytest.raises(OutputError, match=r"--orphans keep.*--orphans delete"):
        lake.score(**options)
    assert lake.snapshot() == before


@pytest.mark.parametrize("folder", ["dt=1", "2027/01/01"])
def test_a_partition_that_is_gone_keeps_its_outputs(lake, folder):
    old = lake.add(f"{folder}/a.parquet")
    lake.score()
    lake.drop(f"{folder}/a.parquet")
    new = lake.add("dt=2/a.parquet")
    assert lake.score().orphans_kept == 1
    assert lake.ids() == old + new and {"", folder} <= lake.marked()
    assert lake.score(orphans="delete").orphans_deleted == 1
    assert lake.ids() == new and (lake.target / folder).kind() == "missing"


def test_a_rewritten_hive_partition_is_mirrored_once_all_of_it_is_scored(any_lake):
    lake = any_lake
    old = lake.add("dt=1/old-0.parquet", "dt=1/old-1.parquet")
    lake.score()
    lake.drop("dt=1/old-0.parquet", "dt=1/old-1.parquet")
    new = lake.add("dt=1/new-0.parquet")
    put(lake.source / "dt=1/new-1.parquet", b"broken")
    for _ in range(2):
        with pytest.raises(InputError):
            lake.score()
        assert lake.ids() == old + new and lake.marked() == set()
    new += lake.add("dt=1/new-1.parquet")
    summary = lake.score()
    assert counts(summary) == (1, 1, 0) and summary.orphans_deleted == 2
    assert lake.ids() == new and lake.marked() == {"", "dt=1"}
    lake.drop("dt=1/new-0.parquet")
    assert_asks(lake)


def test_one_file_gone_from_a_hive_partition_is_no_rewrite(lake):
    lake.add("dt=1/a.parquet")
    lake.score()
    lake.add("dt=1/b.parquet")
    lake.score()
    lake.drop("dt=1/a.parquet")
    lake.add("dt=1/c.parquet")
    assert_asks(lake)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a.parquet", "b.parquet"),
        ("batch/a.parquet", "batch/b.parquet"),
        ("dt=1/a.parquet", "dt=1/h=1/a.parquet"),
        ("dt=1/h=1/a.parquet", "dt=1/a.parquet"),
    ],
)
def test_anywhere_else_the_user_decides(lake, before, after):
    old = lake.add(before)
    lake.score()
    lake.drop(before)
    new = lake.add(after)
    assert_asks(lake)
    lake.score(orphans="keep")
    assert lake.ids() == old + new
    lake.score(orphans="delete")
    assert lake.ids() == new and "" in lake.marked()


def test_a_renamed_folder_is_not_retention(lake):
    lake.add("monday/a.parquet")
    lake.score()
    Path(lake.source.path, "monday").rename(Path(lake.source.path, "tuesday"))
    assert_asks(lake)


@pytest.mark.parametrize("name", ["dt=1/b.parquet", "dt=2/a.parquet", "dt=1/a.parquet"])
def test_the_outputs_of_another_input_are_not_mixed_in_or_lost(lake, disk, name):
    lake.add("dt=1/a.parquet")
    lake.score()
    other = replace(lake, source=disk / "other")
    ids = other.add(name)
    assert_asks(other)
    assert_asks(other, force=True, overwrite=True)
    other.score(orphans="delete")
    assert lake.ids() == ids


def test_keep_does_not_replace_what_it_was_asked_to_keep(lake, disk):
    ids = lake.add("a.parquet")
    lake.score()
    other = replace(lake, source=disk / "other")
    other.add("a.parquet")
    with pytest.raises(OutputError, match="--overwrite"):
        other.score(orphans="keep")
    assert lake.ids() == ids


def test_what_a_glob_or_a_partition_leaves_out_is_no_orphan(lake, classifier):
    ids = lake.add("dt=1/a.parquet", "dt=1/b.parquet", "dt=2/a.parquet")
    lake.score()
    score(str(lake.source / "*=1/a*"), str(lake.target), model=classifier, orphans="delete")
    lake.score(partitions="dt=2", orphans="delete")
    assert lake.ids() == ids
