"""Delta and Iceberg tables behind one set of verbs, changed and read by their own libraries."""

import itertools
import json
import os
import struct
import uuid
import zlib
from dataclasses import dataclass, field
from operator import itemgetter

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake
from pyiceberg import manifest
from pyiceberg.catalog import load_catalog
from pyiceberg.expressions import AlwaysTrue, In
from pyiceberg.io.pyarrow import ArrowScan, _dataframe_to_data_files
from pyiceberg.table.snapshots import Operation, Summary
from pyiceberg.table.update.snapshot import _FastAppendFiles, _OverwriteFiles
from pyroaring import BitMap

import batchcls
from tests.storage.stores import names


class Delta:
    def __init__(self, place, name):
        self.root = place / name
        self.uri = str(self.root)
        self._options = {} if place.is_local else {"AWS_ALLOW_HTTP": "true"}

    @property
    def table(self):
        return DeltaTable(self.uri, storage_options=self._options)

    def exists(self):
        return DeltaTable.is_deltatable(self.uri, self._options)

    def create(self, rows, by=("dt",), **options):
        write_deltalake(
            self.uri, rows, partition_by=list(by), storage_options=self._options, **options
        )

    def append(self, rows):
        write_deltalake(self.table, rows, mode="append", schema_mode="merge")

    def delete(self, ids):
        self.table.delete(f"id in ({', '.join(map(str, ids))})")

    def update(self, rows):
        names = {"source_alias": "new", "target_alias": "old"}
        self.table.merge(rows, "new.id = old.id", **names).when_matched_update_all().execute()

    def compact(self):
        self.table.optimize.compact()

    def vacuum(self):
        self.table.create_checkpoint()
        self.table.vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)

    def restore(self, version):
        if version != self.version:
            self.table.restore(int(version))

    def drop(self):
        self.root.fs.delete_dir(self.root.path)

    @property
    def version(self):
        return str(self.table.version())

    @property
    def partitioning(self):
        return self.table.metadata().partition_columns

    @property
    def record(self):
        return next(self.table.history())["batchcls"]

    def read(self, version=None):
        number = version and int(version)
        return pa.table(DeltaTable(self.uri, number, self._options).scan())

    def read_with_polars(self):
        return pl.read_delta(self.uri, storage_options=self._options or None).to_arrow()


class Iceberg:
    def __init__(self, place, name):
        self.root = place / f"support/{name}"
        self.name, self.uri = f"support.{name}", f"iceberg://lake/support.{name}"
        self.catalog = load_catalog("lake")
        self.catalog.create_namespace_if_not_exists("support")

    @staticmethod
    def variables(database, place):
        settings = {"URI": f"sqlite:///{database}", "WAREHOUSE": f"file://{place.path}"}
        if not place.is_local:
            settings["WAREHOUSE"] = str(place)
            settings["S3__ENDPOINT"] = os.environ["AWS_ENDPOINT_URL"]
            settings["S3__REGION"] = os.environ["AWS_REGION"]
        return {f"PYICEBERG_CATALOG__LAKE__{name}": value for name, value in settings.items()}

    @property
    def table(self):
        return self.catalog.load_table(self.name)

    def exists(self):
        return self.catalog.table_exists(self.name)

    def create(self, rows, by=("dt",)):
        with self.catalog.create_table(self.name, rows.schema).update_spec() as spec:
            for key in by:
                spec.add_identity(key) if isinstance(key, str) else spec.add_field(*key)
        self.table.append(rows)

    def append(self, rows):
        with self.table.update_schema() as schema:
            schema.union_by_name(rows.schema)
        self.table.append(rows)

    def delete(self, ids):
        self.table.delete(In("id", ids))

    def update(self, rows):
        self.table.overwrite(rows, In("id", rows["id"].to_pylist()))

    def mark_deleted(self, ids, content=manifest.DataFileContent.POSITION_DELETES, kind="PARQUET"):
        """With a delete file, as Spark's merge-on-read does. pyiceberg cannot write one."""
        table = self.table
        with table.transaction() as change, _AddDeletes(Operation.DELETE, change, table.io) as add:
            for task in table.scan().plan_files():
                data = task.file
                stored = pq.read_table(table.io.new_input(data.file_path).open())["id"].to_pylist()
                if not (places := [n for n, id in enumerate(stored) if id in ids]):
                    continue
                path = f"{table.location()}/data/{uuid.uuid4()}-deletes.parquet"
                with table.io.new_output(path).create() as sink:
                    rows = {"file_path": [data.file_path] * len(places), "pos": places}
                    if kind == "PUFFIN":
                        sink.write(deletion_vector(data.file_path, places))
                    else:
                        pq.write_table(pa.table(rows), sink)
                file = manifest.DataFile.from_args(
                    content=content,
                    file_path=path,
                    file_format=manifest.FileFormat(kind),
                    partition=data.partition,
                    record_count=len(places),
                    file_size_in_bytes=len(table.io.new_input(path)),
                )
                add.append_data_file(file)

    def compact(self):
        """As a `replace` snapshot, which pyiceberg has no call for."""
        table = self.table
        if not (tasks := list(table.scan().plan_files())):
            return
        rows = ArrowScan(table.metadata, table.io, table.schema(), AlwaysTrue()).to_table(tasks)
        with table.transaction() as change, _Replace(Operation.OVERWRITE, change, table.io) as swap:
            for file in _dataframe_to_data_files(table.metadata, rows, table.io) if rows else ():
                swap.append_data_file(file)
            for task in tasks:
                swap.delete_data_file(task.file)

    def vacuum(self):
        old = [each.snapshot_id for each in self.table.snapshots()]
        old.remove(int(self.version))
        self.table.maintenance.expire_snapshots().by_ids(old).commit()
        live = {
            file.file_path.rpartition("/")[2]
            for task in self.table.scan().plan_files()
            for file in (task.file, *task.delete_files)
        }
        for name in names(self.root / "data"):
            if name.rpartition("/")[2] not in live and "deletes" not in name:
                self.root.fs.delete_file((self.root / f"data/{name}").path)

    def restore(self, version):
        self.table.manage_snapshots().set_current_snapshot(int(version)).commit()

    def drop(self):
        self.catalog.drop_table(self.name)

    @property
    def version(self):
        return str(self.table.current_snapshot().snapshot_id)

    @property
    def partitioning(self):
        return [(field.name, str(field.transform)) for field in self.table.spec().fields]

    @property
    def record(self):
        return json.loads(self.table.current_snapshot().summary["batchcls"])

    def read(self, version=None):
        return self.table.scan(snapshot_id=version and int(version)).to_arrow()

    def read_with_polars(self):
        return pl.scan_iceberg(self.table).collect().to_arrow()


def deletion_vector(path, places):
    """A Puffin file with one, as Iceberg's specification lays it out."""
    vector = bytes.fromhex("d1d33964") + struct.pack("<qi", 1, 0) + BitMap(places).serialize()
    blob = struct.pack(">I", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector))
    about = {"type": "deletion-vector-v1", "fields": [], "snapshot-id": -1, "sequence-number": -1}
    about |= {"offset": 4, "length": len(blob), "properties": {"referenced-data-file": path}}
    footer = json.dumps({"blobs": [about]}).encode()
    return b"PFA1" + blob + b"PFA1" + footer + struct.pack("<ii", len(footer), 0) + b"PFA1"


class _DeleteManifest(manifest.ManifestWriterV2):
    def content(self):
        return manifest.ManifestContent.DELETES


class _AddDeletes(_FastAppendFiles):
    def new_manifest_writer(self, spec):
        output = self.new_manifest_output()
        return _DeleteManifest(spec, self.schema(), output, self.snapshot_id, self._compression)


class _Replace(_OverwriteFiles):
    def _summary(self, properties):
        return Summary(Operation.REPLACE, **super()._summary().additional_properties)


@dataclass
class Pair:
    source: Delta | Iceberg
    target: Delta | Iceberg
    classifier: batchcls.Classifier
    tickets: pa.Table
    next_id: itertools.count = field(default_factory=itertools.count)

    def rows(self, *days, each=5, **more):
        """With ids that no others have."""
        dt = [day for day in days for _ in range(each)]
        ids = list(itertools.islice(self.next_id, len(dt)))
        texts = self.tickets["text"].take([id % len(self.tickets) for id in ids])
        rows = {"id": ids, "text": texts, "dt": pa.array(dt, pa.string())}
        return pa.table(rows | {name: pa.repeat(value, len(ids)) for name, value in more.items()})

    def score(self, **options):
        options = {"model": self.classifier} | options
        return batchcls.score(self.source.uri, self.target.uri, **options)

    def command(self, model, *flags):
        return ["score", self.source.uri, self.target.uri, "--model", str(model), *flags]

    def fresh(self, classifier=None, text="text", **options):
        """The source as its own library reads it, labelled."""
        rows = self.source.read()
        added = (classifier or self.classifier).predict(rows[text], **options)
        return by_id(pa.table(rows.columns + added.columns, rows.schema.names + added.schema.names))

    def assert_in_step(self, *arguments, once_partitioned_by=(), **options):
        """Iceberg keeps such a column, empty."""
        emptied = dict.fromkeys(once_partitioned_by if isinstance(self.target, Iceberg) else ())
        wanted = [row | emptied for row in self.fresh(*arguments, **options)]
        assert by_id(self.target.read()) == wanted
        assert self.target.partitioning == self.source.partitioning

    def data_files(self):
        return {name for name in names(self.target.root) if name.endswith(".parquet")}


def by_id(table):
    return sorted(table.to_pylist(), key=itemgetter("id"))
