"""What other people and engines do to either table."""

import json
import uuid

import pyarrow as pa
import pytest
from pyiceberg.types import StringType

from batchcls import InputError, OutputError, UsageError
from batchcls.storage.location import Location
from tests.lakehouse.tables import Iceberg, by_id
from tests.storage.stores import contents, put


@pytest.mark.parametrize("adds_it_again", [False, True])
def test_a_column_that_is_dropped_from_the_output_is_filled_again(iceberg, adds_it_again):
    iceberg.source.create(iceberg.rows("a"))
    iceberg.score()
    with iceberg.target.table.update_schema() as schema:
        schema.delete_column("prediction")
        if adds_it_again:
            schema.add_column("prediction", StringType())
    assert iceberg.score().rows == 5
    iceberg.assert_in_step()


def test_a_partition_column_of_another_type(pair):
    for key in (pa.scalar(7, pa.int32()), pa.scalar(7), pa.scalar("x")):
        pair.source.exists() and pair.source.drop()
        pair.source.create(pair.rows("a", key=key), ["key"])
        if isinstance(pair.target, Iceberg) and key.type == pa.string():
            with pytest.raises(OutputError, match="partitioned by 'key', whose type"):
                pair.score()
            pair.target.drop()
        assert pair.score().rows == 5
        pair.assert_in_step()


def test_an_iceberg_partition_column_is_renamed_and_back(iceberg):
    iceberg.source.create(iceberg.rows("a", "b"))
    iceberg.score()
    for old, new in (("dt", "day"), ("day", "dt")):
        iceberg.source.table.update_schema().rename_column(old, new).commit()
        iceberg.score()
        iceberg.assert_in_step()
        assert len(iceberg.target.table.inspect.entries()) == 2


def test_an_earlier_iceberg_partition_column_is_carried_or_else_emptied(iceberg):
    source, target = iceberg.source, iceberg.target
    source.create(iceberg.rows("a", region="eu"), ["region"])
    iceberg.score(keep="id")
    source.table.update_spec().remove_field("region").add_identity("dt").commit()
    iceberg.score(keep="id")
    assert target.read()["region"].to_pylist() == ["eu"] * 5
    for old, new, value in (("region", "area", None), ("area", "region", "eu")):
        source.table.update_schema().rename_column(old, new).commit()
        iceberg.score(keep="id")
        assert target.read()["region"].to_pylist() == [value] * 5
    for more in ({"region": "us"}, {}, {"region": "eu"}):
        source.drop()
        source.create(iceberg.rows("a", **more))
        iceberg.score()
        iceberg.assert_in_step(once_partitioned_by={"region"} - more.keys())
        assert by_id(target.read_with_polars()) == by_id(target.read())
        assert len(target.table.inspect.files()) == 1
        assert iceberg.score().output_snapshot is None


def test_a_column_that_leaves_the_source_leaves_no_value_where_it_cannot_be_dropped(iceberg):
    iceberg.source.create(iceberg.rows("a", region="eu"), ["region"])
    iceberg.score()
    iceberg.source.drop()
    iceberg.source.create(iceberg.rows("a", region="eu"))
    iceberg.score()
    iceberg.source.table.update_schema().delete_column("region").commit()
    assert iceberg.score().rows == 5
    iceberg.assert_in_step(once_partitioned_by=["region"])


def test_a_field_cannot_be_kept_beside_its_struct_in_iceberg(iceberg):
    iceberg.source.create(iceberg.rows("a", about={"land": "de", "note": "x"}), ["about.land"])
    with pytest.raises(UsageError, match=r"keep='about'. in its place"):
        iceberg.score(keep="about.note")
    iceberg.score(keep="about")
    assert iceberg.target.read()["about"].to_pylist() == [{"land": "de", "note": "x"}] * 5


def test_older_iceberg_files_are_split_by_uuid(iceberg):
    iceberg.source.create(iceberg.rows("a", key=pa.scalar(uuid.uuid4().bytes, pa.uuid())), [])
    with iceberg.source.table.update_spec() as spec:
        spec.add_identity("key")
    iceberg.score()
    iceberg.assert_in_step()


def test_an_iceberg_table_of_version_1_can_be_overwritten(iceberg):
    iceberg.source.create(iceberg.rows("a"))
    theirs = pa.table({"name": ["x"]}, pa.schema([pa.field("name", pa.string(), nullable=False)]))
    target = iceberg.target
    table = target.catalog.create_table(
        target.name, theirs.schema, properties={"format-version": 1}
    )
    table.update_spec().add_identity("name").commit()
    table.append(theirs)
    iceberg.score(overwrite=True)
    iceberg.assert_in_step(once_partitioned_by=["name"])


def test_an_iceberg_variant_is_named(iceberg):
    iceberg.source.create(iceberg.rows("a", note="x"))
    path = Location.of(iceberg.source.table.metadata_location)
    metadata = json.loads(path.read_bytes())
    metadata["schemas"][-1]["fields"][-1]["type"] = "variant"
    put(path, json.dumps(metadata).encode())
    with pytest.raises(InputError, match="uses a VARIANT column"):
        iceberg.score()


def test_a_delta_tables_retention_and_comments_outlast_new_partitions(delta):
    delta.source.create(delta.rows("a"))
    delta.score()
    retention = {"delta.deletedFileRetentionDuration": "interval 90 days"}
    delta.target.table.alter.set_table_properties(retention)
    delta.target.table.alter.set_column_metadata("prediction", {"comment": "The topic"})
    delta.source.drop()
    delta.source.create(delta.rows("a"), by=[])
    delta.score()
    assert delta.target.table.metadata().configuration == retention
    assert delta.target.table.schema().fields[3].metadata == {"comment": "The topic"}


def test_a_delta_constraint_is_not_broken(delta):
    delta.source.create(delta.rows("a"))
    delta.score()
    delta.target.table.alter.add_constraint({"few": "id < 5"})
    delta.source.append(delta.rows("a"))
    with pytest.raises(OutputError, match=r"delta\.constraints\.few"):
        delta.score()
    delta.target.table.alter.drop_constraint("few")
    delta.score()
    delta.assert_in_step()


def test_a_path_that_deltalake_cannot_remove_is_refused_not_duplicated(delta):
    delta.source.create(delta.rows("München"))
    delta.score()
    log, root = delta.target.root / f"_delta_log/{0:020}.json", delta.target.root
    put(log, log.read_bytes().replace(b"%25C3%25BC", "ü".encode()))  # As Java's URIs leave it.
    root.fs.move((root / "dt=M%C3%BCnchen").path, (root / "dt=München").path)
    delta.source.delete([0])
    before = contents(root)
    with pytest.raises(OutputError, match="cannot remove"):
        delta.score()
    assert contents(root) == before
