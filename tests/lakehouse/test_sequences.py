"""Seeded random histories, kills and races. After each run OUT equals a fresh labelling of IN."""

import os
import random
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pyarrow as pa
import pytest
from deltalake import DeltaTable
from deltalake.exceptions import CommitFailedError
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.exceptions import CommitFailedException

import batchcls
from batchcls import BusyError
from batchcls.scoring.lakehouse import job
from tests.lakehouse.tables import Iceberg, by_id
from tests.scoring.faults import run_with_fault
from tests.storage.stores import names

DAYS = ["a", "b", "c", None]


class History:
    """Each event notes the partitions that may have to be scored again."""

    def __init__(self, pair, draw, models):
        self.pair, self.draw, self.models = pair, draw, models
        self.by = draw.choice([["dt"], ["dt"], []])
        self.extra, self.appended, self.touched = {}, 0, set()
        self.make_again(is_first=True)

    def append(self):
        rows = self.pair.rows(*self.draw.sample(DAYS, 2), each=3, **self.extra)
        self.pair.source.append(rows)
        self.appended += len(rows)
        self.versions.append(self.pair.source.version)

    def delete(self):
        if rows := self._some():
            ids = [row["id"] for row in rows]
            is_marked = isinstance(self.pair.source, Iceberg) and self.draw.random() < 0.5
            self.pair.source.mark_deleted(ids) if is_marked else self.pair.source.delete(ids)

    def update(self):
        if rows := self._some():
            changed = [row | {"text": "my parcel is late", "dt": "a"} for row in rows]
            schema = self.pair.rows("a", **self.extra).schema
            self.pair.source.update(pa.Table.from_pylist(changed, schema))
            self.touched.add("a")

    def gain_a_column(self):
        self.extra[f"note_{len(self.extra)}"] = "x"
        self.versions = []  # Delta would restore the schema too, and Iceberg would not.
        self.append()
        if None in self.touched:  # Delta cannot name that partition in the same commit.
            self.touched.update(DAYS)

    def compact_source(self):
        self.pair.source.compact()
        self.touched.update(DAYS)

    def vacuum_source(self):
        self.pair.source.vacuum()
        self.versions = [self.pair.source.version]

    def restore_source(self):
        self.pair.source.restore(self.draw.choice(self.versions))
        self.touched.update(DAYS)

    def make_again(self, is_first=False):
        is_first or self.pair.source.drop()
        self.pair.source.create(self.pair.rows(*DAYS, each=3, **self.extra), self.by)
        self.versions = [self.pair.source.version]
        self.touched.update(DAYS)

    def compact_output(self):
        self.pair.target.compact()

    def vacuum_output(self):
        self.pair.target.vacuum()
        self.touched.update(DAYS)  # With it may go the history that showed a compaction.

    def new_model(self):
        self.models.reverse()
        self.touched.update(DAYS)

    def score_a_partition(self):
        if self.by and "a" in self.pair.source.read()["dt"].to_pylist():
            self.pair.score(model=self.models[0][1], partitions="dt=a")

    def kill(self):
        before = by_id(self.pair.target.read())
        killed = run_with_fault(
            self.pair.command(self.models[0][0]), "SIGKILL", self.draw.randrange(3)
        )
        after = by_id(self.pair.target.read())
        assert after == self.pair.fresh(self.models[0][1]) or (killed and after == before)

    def run(self):
        classifier = self.models[0][1]
        sizes = Counter(self.pair.source.read()["dt"].to_pylist())
        touched = self.touched if self.by or not self.touched else DAYS
        done = self.pair.score(model=classifier)
        self.pair.assert_in_step(classifier)
        assert done.rows <= self.appended + sum(sizes[day] for day in touched)
        assert done.rows + done.rows_skipped == sizes.total()
        self.appended, self.touched = 0, set()

    def _some(self):
        rows = by_id(self.pair.source.read())
        some = self.draw.sample(rows, min(len(rows), 2))
        self.touched.update(row["dt"] for row in some)
        return some


EVENTS = {
    History.append: 6,
    History.delete: 4,
    History.update: 3,
    History.compact_output: 3,
    History.compact_source: 1,
    History.vacuum_source: 1,
    History.vacuum_output: 1,
    History.restore_source: 1,
    History.gain_a_column: 1,
    History.make_again: 1,
    History.new_model: 1,
    History.score_a_partition: 2,
    History.kill: 1,
}


@pytest.mark.parametrize("seed", range(int(os.environ.get("BATCHCLS_HISTORIES", "1"))))
def test_any_history(any_pair, model, other_model, seed):
    draw = random.Random(f"{seed} {type(any_pair.source).__name__} {any_pair.source.root.is_local}")
    models = [(path, batchcls.Classifier.load(path)) for path in (model, other_model)]
    history = History(any_pair, draw, models)
    history.run()
    for _ in range(12 if any_pair.source.root.is_local else 5):
        for event in draw.choices(list(EVENTS), list(EVENTS.values()), k=draw.randint(1, 3)):
            print(event.__name__)
            event(history)
        history.run()
    assert any_pair.score(model=models[0][1]).output_snapshot is None
    assert by_id(any_pair.target.read_with_polars()) == any_pair.fresh(models[0][1])


@pytest.mark.parametrize("fault", ["SIGKILL", "SIGTERM"])
def test_a_first_run_that_is_killed_at_any_step_leaves_no_table_or_a_whole_one(pair, model, fault):
    pair.source.create(pair.rows("a", "b"))
    for step in count():
        ended = run_with_fault(pair.command(model), fault, step)
        if pair.target.exists():
            break
        assert ended[0] in (-signal.SIGKILL, 128 + signal.SIGTERM)
        assert fault == "SIGKILL" or not names(pair.target.root)
    assert step >= 3
    pair.assert_in_step()


@pytest.mark.parametrize("is_first", [True, False])
def test_of_two_runs_that_commit_at_once_one_wins(any_pair, monkeypatch, is_first):
    pair = any_pair
    pair.source.create(pair.rows("a", "b"))
    if not is_first:
        pair.score()
        pair.source.append(pair.rows("a"))
    together, write_ledger = threading.Barrier(2, timeout=60), job.write_ledger
    monkeypatch.setattr(job, "write_ledger", lambda *a: (write_ledger(*a), together.wait()))
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(pair.score) for _ in range(2)]
    assert {type(run.exception()) for run in runs} == {type(None), BusyError}
    pair.assert_in_step()
    assert len(pair.data_files()) == 2 + (not is_first)
    assert len(names(pair.target.root / "_batchcls")) == 1


def test_a_run_does_not_commit_over_a_compaction_that_it_has_not_seen(pair, monkeypatch):
    pair.source.create(pair.rows("a"))
    pair.source.append(pair.rows("a"))
    pair.score()
    pair.source.delete([0])
    with monkeypatch.context() as patch:
        write_ledger = job.write_ledger
        patch.setattr(job, "write_ledger", lambda *a: (write_ledger(*a), pair.target.compact()))
        with pytest.raises(BusyError):
            pair.score()
    pair.score()
    pair.assert_in_step()


def test_a_commit_that_seems_to_fail_but_went_through_keeps_its_files(pair, monkeypatch):
    pair.source.create(pair.rows("a"))
    pair.score()
    pair.source.append(pair.rows("a"))
    owner, name = (SqlCatalog, "commit_table")
    if not isinstance(pair.source, Iceberg):
        owner, name = (DeltaTable, "create_write_transaction")
    commit = getattr(owner, name)

    def sent_twice(*arguments, **options):
        commit(*arguments, **options)
        raise (CommitFailedException if owner is SqlCatalog else CommitFailedError)("It exists.")

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, sent_twice)
        assert pair.score().output_snapshot == pair.target.version
    pair.assert_in_step()
