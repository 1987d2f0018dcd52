"""The DAGs on real Airflow, which `make test-platform` installs in an environment of its own."""

import json
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog

import batchcls
from tests.jobs.sites import BIN, JOBS, OFFLINE, RELEASED_JOBS

AIRFLOW_BIN = JOBS.parent / ".venv-airflow/bin"
SETTINGS = OFFLINE | {
    "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
    "AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY": "0",
    "AIRFLOW__METRICS__OTEL_ON": "false",
    "AIRFLOW__METRICS__STATSD_ON": "false",
    "AIRFLOW__TRACES__OTEL_ON": "false",
}
RUN_AT = "2026-03-02T02:00:00+00:00"


@dataclass(frozen=True)
class Airflow:
    home: Path

    def run(self, program, *arguments, **variables):
        env = {f"AIRFLOW_VAR_BATCHCLS_{name.upper()}": value for name, value in variables.items()}
        env |= SETTINGS | {"PATH": os.defpath, "HOME": self.home, "AIRFLOW_HOME": self.home}
        command = [AIRFLOW_BIN / program, *arguments]
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        print(done.stdout, done.stderr)  # Shown if the test fails.
        return done

    def test(self, dag, site, bin=BIN):
        self.run("airflow", "dags", "test", dag, RUN_AT, bin=bin, **site.paths)
        return self.tasks()

    def tasks(self):
        """The state, number and XCom of each task's last try."""
        with closing(sqlite3.connect(self.home / "airflow.db")) as database:
            tries = database.execute(
                "SELECT task_id, state, try_number, value FROM task_instance "
                "LEFT JOIN xcom_v2 ON task_instance_id = task_instance.id ORDER BY try_number"
            )
            return {task: (*fate, xcom and json.loads(xcom)) for task, *fate, xcom in tries}


@pytest.fixture(scope="module")
def migrated(tmp_path_factory):
    airflow = Airflow(tmp_path_factory.mktemp("airflow"))
    assert airflow.run("airflow", "db", "migrate").returncode == 0
    return airflow.home


@pytest.fixture
def airflow(migrated, tmp_path):
    home = tmp_path / "airflow"
    (home / "dags").mkdir(parents=True)
    for database in migrated.glob("airflow.db*"):
        shutil.copy(database, home)
    shutil.copy(JOBS / "airflow_dags.py", home / "dags")
    return Airflow(home)


@pytest.mark.parametrize("jobs", [JOBS, RELEASED_JOBS], ids=["current", "released"])
def test_a_past_run_scores_the_day_before_it(airflow, site, tickets, classifier, jobs):
    shutil.copy(jobs / "airflow_dags.py", airflow.home / "dags")
    for day in ("2026-02-28", "2026-03-01", "2026-03-02"):
        site.land(day, tickets)
    state, tries, summary = airflow.test("batchcls_score", site)["score"]
    assert (state, tries) == ("success", 1)
    assert (summary["rows"], summary["model_id"]) == (len(tickets), classifier.model_id)
    assert site.finished_days() == ["2026-03-01"]


@pytest.mark.parametrize("kind", ["Delta", "Iceberg"])
def test_tables_are_scored_too(airflow, site, tickets, tmp_path, kind):
    days, variables = ["2026-02-28", "2026-03-01"], site.paths
    if kind == "Delta":
        site.land_in_table(days, tickets)
    else:
        settings = {"uri": f"sqlite:///{tmp_path}/lake.db", "warehouse": f"file://{tmp_path}"}
        (airflow.home / ".pyiceberg.yaml").write_text(
            "catalog:\n  lake:\n" + "".join(f"    {k}: {v}\n" for k, v in settings.items())
        )
        (catalog := SqlCatalog("lake", **settings)).create_namespace("support")
        rows = tickets.append_column("dt", [days * (len(tickets) // 2)])
        with catalog.create_table("support.events", rows.schema).update_spec() as spec:
            spec.add_identity("dt")
        catalog.load_table("support.events").append(pa.concat_tables([rows, rows]))
        variables |= {name: f"iceberg://lake/support.{name}" for name in ("events", "scored")}
    airflow.run("airflow", "dags", "test", "batchcls_score", RUN_AT, bin=BIN, **variables)
    state, _, summary = airflow.tasks()["score"]
    assert (state, summary["rows"]) == ("success", len(tickets)) and summary["output_snapshot"]


def test_a_run_without_a_date_scores_the_day_before_its_start(airflow, site, tickets):
    site.land("2026-03-01", tickets)
    code = (
        "import datetime, runpy, sys; runpy.run_path(sys.argv[1])['daily']"
        ".test(logical_date=None, run_after=datetime.datetime.fromisoformat(sys.argv[2]))"
    )
    dags = airflow.home / "dags/airflow_dags.py"
    airflow.run("python", "-c", code, dags, RUN_AT, bin=BIN, **site.paths)
    assert site.finished_days() == ["2026-03-01"]


def test_a_late_partition_is_tried_again(airflow, site, tickets, tmp_path):
    marker = site.land("2026-03-01", tickets, finished=False) / "_SUCCESS"
    command, finish = shlex.quote(str(BIN / "batchcls")), shlex.join(["touch", str(marker)])
    (tmp_path / "batchcls").write_text(f'#!/bin/sh\n{command} "$@"\ncode=$?\n{finish}\nexit $code')
    (tmp_path / "batchcls").chmod(0o755)
    state, tries, summary = airflow.test("batchcls_score", site, bin=tmp_path)["score"]
    assert (state, tries, summary["rows"]) == ("success", 2, len(tickets))


def test_drift_fails_at_once_and_leaves_its_summary(airflow, site):
    site.land("2026-03-01", pa.table({"id": range(500), "text": ["Где моя посылка?"] * 500}))
    state, tries, summary = airflow.test("batchcls_score", site)["score"]
    assert (state, tries) == ("failed", 1)
    assert summary["drift"][0]["fails_run"]
    assert site.finished_days() == []


def test_retraining_promotes_a_better_model(airflow, site, poor_model):
    shutil.copy(poor_model / "model.onnx", site.current)
    tasks = airflow.test("batchcls_retrain", site)
    (_, _, training), (state, _, promotion) = tasks["train"], tasks["promote"]
    assert (state, promotion["promoted"]) == ("success", True)
    assert batchcls.inspect(site.current).model_id == training["model_id"]
    assert batchcls.roll_back(site.current) == batchcls.inspect(poor_model).model_id


def test_a_backfill_has_a_run_for_each_day(airflow):
    airflow.run("airflow", "dags", "reserialize")
    days = ("--from-date=2026-03-01", "--to-date=2026-03-04")
    done = airflow.run(
        "airflow", "backfill", "create", "--dag-id=batchcls_score", *days, "--dry-run"
    )
    assert re.findall(r"\| 2026-(\S+) 02:00", done.stdout) == ["03-01", "03-02", "03-03"]


def test_a_triggered_run_scores_the_day_before_its_date(airflow, site):
    airflow.run("airflow", "dags", "reserialize")
    airflow.run(
        "airflow", "dags", "trigger", "batchcls_score", "--logical-date", RUN_AT, "-r", "it"
    )
    render = ("airflow", "tasks", "render", "batchcls_score", "score", "it")
    assert "--partition=dt=2026-03-01" in airflow.run(*render, bin=BIN, **site.paths).stdout
