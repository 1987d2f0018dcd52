"""What the scheduled jobs find on a data platform, under names that a shell would mangle."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from tests.synthetic import make_tickets

JOBS = Path(__file__).parents[2] / "jobs"
RELEASED_JOBS = Path(__file__).parents[1] / "formats/v1/jobs"  # As users have copied them.
BIN = Path(sys.executable).parent
OFFLINE = {"AWS_EC2_METADATA_DISABLED": "true", "ORT_DISABLE_TELEMETRY": "1"}


@dataclass(frozen=True)
class Site:
    root: Path

    @property
    def paths(self):
        names = ("events", "scored", "labelled", "models")
        return {name: self.root / name for name in names} | {
            "holdout": self.root / "holdout.parquet"
        }

    @property
    def current(self):
        return self.paths["models"] / "current.onnx"

    def land(self, day, rows, finished=True):
        folder = self.paths["events"] / f"dt={day}"
        folder.mkdir(parents=True)
        pq.write_table(rows.select(["id", "text"]), folder / "part-0.parquet")
        if finished:
            (folder / "_SUCCESS").touch()
        return folder

    def land_in_table(self, days, rows):
        for day in days:
            dated = rows.select(["id", "text"]).append_column("dt", [[str(day)] * len(rows)])
            write_deltalake(self.paths["events"].as_uri(), dated, mode="append", partition_by="dt")

    def days_in_table(self):
        return sorted(each["dt"] for each in DeltaTable(self.paths["scored"].as_uri()).partitions())

    def finished_days(self):
        markers = self.paths["scored"].glob("dt=*/_SUCCESS")
        return sorted(marker.parent.name.removeprefix("dt=") for marker in markers)


@pytest.fixture
def site(tmp_path, model):
    site = Site(tmp_path / 'it\'s $(echo a) `echo b`; 100% "data"')
    site.paths["labelled"].mkdir(parents=True)
    site.paths["models"].mkdir()
    pq.write_table(make_tickets(1500, seed=2), site.paths["labelled"] / "part-0.parquet")
    pq.write_table(make_tickets(400, seed=3), site.paths["holdout"])
    shutil.copy(model / "model.onnx", site.current)
    return site


@pytest.fixture(scope="session")
def poor_model(trained, tickets):
    """It learnt every label wrong."""
    labels = tickets["label"].to_pylist()
    names = sorted(set(labels))
    wrong = [names[names.index(label) - 1] for label in labels]
    return trained("poor", tickets.set_column(2, "label", [wrong]), epochs=1)
