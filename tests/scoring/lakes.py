"""An input folder, its output folder, and short ways to change and inspect them."""

import itertools
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.parquet as pq

from batchcls.model.classifier import Classifier
from batchcls.scoring.job import score
from batchcls.storage.location import Location
from batchcls.storage.publishing import remove
from tests.storage.stores import contents, names, put


@dataclass
class Lake:
    source: Location
    target: Location
    classifier: Classifier
    tickets: pa.Table
    next_id: itertools.count = field(default_factory=itertools.count)

    def add(self, *files, rows=5, texts=None):
        """Write Parquet inputs whose ids no other has. Returns those ids."""
        written, pool = [], self.tickets["text"].to_pylist()
        for name in files:
            ids = list(itertools.islice(self.next_id, len(texts) if texts else rows))
            cells = texts or [pool[index % len(pool)] for index in ids]
            table = pa.table(
                {"id": pa.array(ids, pa.int64()), "text": pa.array(cells, pa.string())}
            )
            put(self.source / name, parquet_bytes(table))
            written += ids
        return written

    def drop(self, *files):
        for name in files:
            remove(self.source / name)

    def score(self, **options):
        return score(str(self.source), str(self.target), **{"model": self.classifier} | options)

    def command(self, model, *flags):
        return ["score", str(self.source), str(self.target), "--model", str(model), *flags]

    def outputs(self):
        return [name for name in names(self.target) if name.endswith(".parquet")]

    def marked(self):
        """The folders that hold a `_SUCCESS`; the root is the empty string."""
        return {n.rpartition("/")[0] for n in names(self.target) if n.endswith("_SUCCESS")}

    def read(self, name):
        return pq.read_table(pa.BufferReader((self.target / name).read_bytes()))

    def ids(self):
        return sorted(id for name in self.outputs() for id in self.read(name)["id"].to_pylist())

    def snapshot(self):
        return contents(self.target)


def parquet_bytes(table):
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    return sink.getvalue().to_pybytes()


def counts(summary):
    return summary.files_scored, summary.files_skipped, summary.files_failed
