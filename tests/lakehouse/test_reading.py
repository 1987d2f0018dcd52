"""A table is read as its own library reads it, whatever has been done to it, or is refused."""

import datetime
import decimal
import json
import shutil
import sys
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from pyiceberg import manifest
from pyiceberg.expressions import GreaterThanOrEqual
from pyiceberg.transforms import BucketTransform, DayTransform, TruncateTransform
from pyiceberg.types import LongType, StringType

import batchcls
from batchcls import InputError, MissingExtraError, OutputError, UsageError
from tests.lakehouse.tables import Iceberg, by_id
from tests.storage.stores import put
from tests.synthetic import make_tickets
from tests.teacher.teachers import write_teacher

NOON = datetime.datetime(2027, 1, 2, 12, 0, 0, 1, datetime.UTC)
VALUES = {
    "at": pa.scalar(NOON),
    "local": pa.scalar(NOON.replace(tzinfo=None)),
    "day": pa.scalar(NOON.date()),
    "price": pa.scalar(decimal.Decimal("1.50")),
    "flag": pa.scalar(True),
    "odd": pa.scalar("a b/c=d%20é#?+"),
    "small": pa.scalar(-7, pa.int32()),
}
NESTED = {
    "raw": pa.scalar(b"\xff"),
    "notes": pa.scalar([{"by": "x", "tags": ["a", None]}, None]),
    "scores": pa.scalar([("k", {"n": 1})], pa.map_(pa.string(), pa.struct({"n": pa.int64()}))),
}


def with_a_null_row(rows):
    last = pa.table({"id": [999], "text": pa.array([None], pa.string())})
    return pa.concat_tables([rows, last], promote_options="default")


@pytest.mark.parametrize("by", [[], list(VALUES)])
def test_every_type_is_carried_and_may_partition(any_pair, by):
    pair = any_pair
    pair.source.create(with_a_null_row(pair.rows("a", **VALUES, **NESTED)), by)
    pair.score()
    pair.assert_in_step()
    assert by_id(pair.target.read_with_polars()) == pair.fresh()
    pair.source.append(pair.rows("b", **VALUES, **NESTED))
    pair.source.delete([0])
    assert pair.score().rows == 10 - bool(by)
    pair.assert_in_step()


def test_queries_skip_files_by_their_ids_and_times_and_lose_no_row(pair):
    later = pa.scalar(NOON + datetime.timedelta(days=1))
    pair.source.create(pair.rows("a", at=VALUES["at"]))
    pair.source.append(pair.rows("a", at=later))
    pair.score()
    table = pair.target.table
    if isinstance(pair.target, Iceberg):
        scan = table.scan(GreaterThanOrEqual("at", later.as_py().isoformat()))
        files, rows = scan.plan_files(), scan.to_arrow()
    else:
        files = table.file_uris(file_pruning_predicate="id >= 5")
        rows = pa.table(table.scan(predicate=f"at >= '{later.as_py().isoformat()}'"))
    assert (len(files), sorted(rows["id"].to_pylist())) == (1, [5, 6, 7, 8, 9])


@pytest.mark.parametrize(
    ("name", "text", "count"),
    [
        ("basic_partitioned", "letter", 6),
        ("cdf-column-mapping-name-mode", "name", 3),
        ("cdf-table-with-cdc-and-dvs", "comment", 5),
        ("with-short-dv", "value", 7),
    ],
)
def test_tables_of_spark_and_databricks(shared_data, tmp_path, classifier, name, text, count):
    source = shared_data / "formats/delta" / name
    batchcls.score(source, tmp_path / "out", model=classifier, text_columns=text)
    theirs = pa.table(DeltaTable(source).scan())
    ours = pa.table(DeltaTable(tmp_path / "out").scan(theirs.column_names))
    assert sorted(map(str, ours.to_pylist())) == sorted(map(str, theirs.to_pylist()))
    options = {"model": classifier, "text_columns": text, "keep": text}
    assert batchcls.score(source, tmp_path / "one.csv", **options).rows == count == len(ours)


def test_every_version_of_a_table_with_deletion_vectors(shared_data, delta):
    source = shared_data / "formats/delta/cdf-table-with-cdc-and-dvs"
    shutil.copytree(source, delta.source.uri, ignore=shutil.ignore_patterns("*.json"))
    for commit in sorted(source.glob("_delta_log/*.json")):
        put(delta.source.root / f"_delta_log/{commit.name}", commit.read_bytes())
        delta.score(text_columns="comment")
        assert sorted(map(str, delta.target.read().to_pylist())) == sorted(
            map(str, delta.fresh(text="comment"))
        )


def test_a_delta_feature_that_cannot_be_read_is_named(shared_data, tmp_path, classifier):
    with pytest.raises(InputError, match="uses the Delta feature typeWidening-preview"):
        batchcls.score(shared_data / "formats/delta/type-widening", tmp_path, model=classifier)


@pytest.mark.parametrize("mode", ["name", "id"])
def test_mapped_columns_that_swap_their_names(delta, mode):
    rows = delta.rows("a", "b", subject="refund", **NESTED)
    delta.source.create(rows, configuration={"delta.columnMapping.mode": mode})
    delta.score()
    delta.assert_in_step()
    log = (delta.source.root / f"_delta_log/{0:020}.json").read_bytes().decode().splitlines()
    (action,) = (json.loads(line) for line in log if line.startswith('{"metaData"'))
    schema = json.loads(action["metaData"]["schemaString"])
    schema["fields"][1]["name"], schema["fields"][3]["name"] = "subject", "text"
    action["metaData"]["schemaString"] = json.dumps(schema)
    put(delta.source.root / f"_delta_log/{1:020}.json", json.dumps(action).encode())
    assert delta.score().labels == {"billing": 10}
    delta.assert_in_step()


def test_iceberg_columns_that_are_renamed_widened_or_added_again(iceberg):
    iceberg.source.create(iceberg.rows("a", small=VALUES["small"], note="old", **NESTED))
    iceberg.score()
    changes = [
        lambda schema: schema.rename_column("notes.element.by", "author"),
        lambda schema: schema.update_column("small", LongType()),
        lambda schema: schema.delete_column("note").add_column("note", StringType()),
    ]
    for change in changes:
        with iceberg.source.table.update_schema() as schema:
            change(schema)
        assert iceberg.score().rows == 5
        iceberg.assert_in_step()


def test_files_that_were_added_to_iceberg_without_ids(iceberg, tmp_path):
    iceberg.source.create(iceberg.rows("a"), by=[])
    pq.write_table(iceberg.rows("b"), path := tmp_path / "plain.parquet")
    iceberg.source.table.add_files([f"file://{path}"])
    with iceberg.source.table.update_schema() as schema:
        schema.rename_column("dt", "day")
    iceberg.score()
    iceberg.assert_in_step()


def test_position_deletes_are_honoured_and_equality_deletes_refused(iceberg):
    iceberg.source.create(iceberg.rows("a", "b", each=20_000))
    iceberg.score(keep="id")
    iceberg.source.mark_deleted({0, 16_383, 16_384})
    iceberg.source.mark_deleted({0, 19_999}, kind="PUFFIN")
    assert iceberg.score(keep="id").rows == 19_996
    left = set(range(40_000)) - {0, 16_383, 16_384, 19_999}
    assert sorted(iceberg.target.read()["id"].to_pylist()) == sorted(left)
    iceberg.source.mark_deleted({1}, manifest.DataFileContent.EQUALITY_DELETES)
    with pytest.raises(InputError, match="uses equality deletes"):
        iceberg.score()


def test_hidden_partitions_and_files_from_before_they_changed(iceberg):
    source, key = iceberg.source, pa.scalar(uuid.UUID(int=7).bytes, pa.binary(16))
    source.create(iceberg.rows("aa", "ba", at=VALUES["at"], key=key), [("at", DayTransform())])
    assert iceberg.score(partitions="at_day=2027-01-02").rows == 10
    with source.table.update_spec() as spec:
        spec.add_field("id", BucketTransform(2)).add_field("dt", TruncateTransform(1))
    source.append(iceberg.rows("ca", at=VALUES["at"], key=key))
    assert iceberg.score().rows == 15
    iceberg.assert_in_step()
    for bound in (GreaterThanOrEqual("dt", "b"), "id = 3"):  # Both skip by partition.
        assert len(iceberg.target.table.scan(bound).to_arrow()) == len(
            source.table.scan(bound).to_arrow()
        )
    iceberg.target.compact()
    source.compact()
    iceberg.score(partitions="dt_trunc_1=c")
    assert len(iceberg.target.read()) == 15
    iceberg.score()
    iceberg.assert_in_step()


def test_one_file_gets_the_whole_snapshot(pair, tmp_path):
    pair.source.create(pair.rows("a", "b"))
    pair.source.delete([0])
    done = batchcls.score(pair.source.uri, out := tmp_path / "all.parquet", model=pair.classifier)
    assert by_id(pq.read_table(out)) == pair.fresh()
    assert done.source_snapshot == pair.source.version
    options = {"model": pair.classifier, "partitions": "dt=b"}
    assert batchcls.score(pair.source.uri, tmp_path / "b.xlsx", **options).rows == 5


@pytest.mark.parametrize("name", ["rows.tsv", "rows.json", "rows.csv.gz"])
def test_a_name_that_promises_another_format_makes_no_table(delta, tmp_path, name):
    delta.source.create(delta.rows("a"))
    with pytest.raises(UsageError, match="names no format"):
        batchcls.score(delta.source.uri, tmp_path / name, model=delta.classifier)
    assert not (tmp_path / name).exists()


def test_every_command_reads_tables(pair, tickets, tmp_path, other_model):
    pair.source.create(tickets[:300], by=["label"])
    pair.source.delete(range(100))
    uri, model = pair.source.uri, pair.classifier
    assert batchcls.evaluate(uri, model=model, report=tmp_path / "report.html").rows == 200
    assert batchcls.review(uri, tmp_path / "review.csv").rows == 200
    assert batchcls.pick(uri, tmp_path / "pick.csv", model=model, rows=5).rows_read == 200
    assert batchcls.promote(other_model, tmp_path / "current.onnx", holdout=uri).rows == 200


def test_a_teacher_learns_from_a_table_and_labels_one(delta, tmp_path):
    delta.source.create(delta.rows("a", each=150))
    given = {"validation": make_tickets(600, seed=4), "epochs": 2, "model": tmp_path / "model"}
    write_deltalake(labelled := tmp_path / "labelled", make_tickets(30))
    teacher = write_teacher(tmp_path / "teacher")
    done = batchcls.train(labelled, teacher=teacher, unlabelled=delta.source.uri, **given)
    assert (done.rows, done.teacher.rows_unlabelled) == (30, 120)  # The others are copies.
    taught = batchcls.Classifier.load(done.file)
    assert delta.score(model=taught, teacher_share=1).rows_to_teacher == 150
    delta.assert_in_step(taught, teacher_share=1)


def test_what_is_no_table_of_the_same_kind_is_left_alone(delta, iceberg, disk, classifier):
    delta.source.create(delta.rows("a"))
    delta.score()
    iceberg.source.create(delta.rows("a"))
    put(disk / "files/rows.csv", b"text\nrefund\n")
    folder = str(disk / "files")
    for source, target, error, message in [
        (delta.source.uri, iceberg.target.uri, UsageError, "of one kind"),
        (iceberg.source.uri, delta.target.uri, UsageError, "of one kind"),
        (folder, iceberg.target.uri, UsageError, "Only an Iceberg table"),
        (folder, delta.target.uri, OutputError, "is a Delta table"),
        (delta.source.uri, folder, OutputError, "holds other files"),
        (f"{delta.source.uri}/dt=a", folder, InputError, "Name that folder itself"),
        (str(iceberg.source.root), folder, InputError, "through its catalogue"),
        ("iceberg://lake/support.none", iceberg.target.uri, InputError, "does not exist"),
        ("iceberg://lake/events", iceberg.target.uri, UsageError, "namespace.table"),
        ("iceberg://other/a.b", iceberg.target.uri, InputError, "Check the catalogue"),
    ]:
        with pytest.raises(error, match=message):
            batchcls.score(source, target, model=classifier)


def test_without_its_extra_a_table_says_what_to_install(pair, monkeypatch):
    pair.source.create(pair.rows("a"))
    for name in ("deltalake", "pyiceberg"):
        monkeypatch.setitem(sys.modules, name, None)
    extra = type(pair.source).__name__.lower()
    with pytest.raises(MissingExtraError, match=rf"batchcls\[{extra}\]"):
        pair.score()
