import os

import boto3
import pytest

from batchcls.errors import InputError, UsageError
from batchcls.storage.listing import find_files
from tests.storage.stores import put

VISIBLE = ["a.csv", "h=1/b.csv", "h=1/deep/c.jsonl", "h=10/d.csv"]
HIDDEN = ["_SUCCESS", ".a.csv.crc", "h=1/_temporary/0/e.csv", ".git/f.csv", "h=1_$folder$"]


@pytest.fixture
def tree(store):
    for name in VISIBLE + HIDDEN:
        put(store / "in" / name, b"x")
    return store / "in"


def found(source, partitions=()):
    return [file.relative for file in find_files(str(source), partitions).files]


def test_a_file_a_folder_and_its_partitions(tree):
    assert found(tree) == VISIBLE
    assert found(tree / "h=1/b.csv") == ["b.csv"]
    assert found(tree, ["h=1/", "h=1/deep"]) == ["h=1/b.csv", "h=1/deep/c.jsonl"]
    with pytest.raises(InputError, match=r"h=2.* matches no file"):
        found(tree, ["h=1", "h=2"])


def test_globs(tree):
    assert found(tree / "*.csv") == ["a.csv"]
    assert found(tree / "*/*.csv") == ["h=1/b.csv", "h=10/d.csv"]
    assert found(tree / "**/*.jsonl") == ["h=1/deep/c.jsonl"]
    assert found(tree / "h=[1]") == ["h=1/b.csv", "h=1/deep/c.jsonl"]
    with pytest.raises(InputError, match="matches no file"):
        found(tree / "*.tsv")


def test_a_name_with_brackets_is_not_a_pattern(disk):
    put(disk / "export [1]/a.csv")
    assert found(disk / "export [1]") == found(disk / "export [1]/*.csv") == ["a.csv"]


@pytest.mark.parametrize("partition", ["", "..", "a/../..", "/etc", "_temporary"])
def test_a_partition_cannot_leave_the_input(disk, partition):
    with pytest.raises(UsageError, match="partitions"):
        found(disk, [partition])


def test_a_missing_input_is_an_error(store):
    with pytest.raises(InputError, match="does not exist"):
        found(store / "nothing")


def test_a_mistyped_bucket_is_an_error(bucket):
    with pytest.raises(InputError, match="does not exist"):
        found(f"{bucket}-typo/in")


def test_a_broken_link_is_not_dropped_in_silence(disk, tmp_path):
    (tmp_path / "a.csv").symlink_to("unmounted")
    assert found(disk) == ["a.csv"]


def test_a_name_that_arrow_cannot_open_is_refused_clearly(disk, tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.csv")).touch()
    with pytest.raises(InputError, match="not UTF-8"):
        found(disk)


def test_a_rewrite_of_the_same_size_is_noticed(store):
    put(store / "a.csv", b"one")
    (before,) = find_files(str(store)).files
    assert not before.has_changed()
    put(store / "a.csv", b"two")
    if store.is_local:  # The kernel's clock for files is coarser than this test.
        os.utime((store / "a.csv").path, ns=(0, before.modified_ns + 1_000_000))
    assert before.has_changed()
    assert find_files(str(store)).files[0].version != before.version


@pytest.mark.parametrize(
    ("kind", "log"),
    [
        ("Delta", "_delta_log/00000000000000000000.json"),
        ("Hudi", ".hoodie/hoodie.properties"),
        ("Iceberg", "metadata/00001-9c12d441.metadata.json"),
    ],
)
def test_a_lakehouse_table_is_refused_from_above_and_within(store, kind, log):
    table = store / "lake/table"
    put(table / log)
    put(table / "data/dt=1/a.parquet")
    inside = ["", "data", "data/*/*.parquet", "data/dt=1/a.parquet"]
    for source, partitions in [
        (store / "lake", []),
        (store / "lake", ["table/data/dt=1"]),
        *((table / path, []) for path in inside),
    ]:
        with pytest.raises(InputError, match=f"{kind} table: read as plain files"):
            found(source, partitions)


def test_an_ordinary_folder_may_be_called_metadata(disk):
    put(disk / "metadata/notes.json")
    assert found(disk) == ["metadata/notes.json"]


def test_a_pipe_is_refused_rather_than_waited_for(tmp_path):
    os.mkfifo(pipe := tmp_path / "rows.csv")
    with pytest.raises(InputError, match="is a device or a pipe"):
        find_files(pipe)


def test_a_key_with_two_slashes_is_not_dropped_in_silence(bucket):
    put(bucket / "in/dt=1/a.csv")
    boto3.client("s3").put_object(Bucket=bucket.path, Key="in/dt=2//b.csv", Body=b"text\n")
    with pytest.raises(InputError, match=r"dt=2.*two slashes"):
        found(bucket / "in")
