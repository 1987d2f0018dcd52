"""Keeping a table in step with its source, beside the same rows as plain Parquet."""

import os
import shutil

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.results import seconds
from benchmarks.speed import MILLION
from benchmarks.timing import measure, median_of
from benchmarks.workshop import write_parquet

DAYS, RUNS = 10, 3  # A million rows a day.


class Delta:
    def __init__(self, folder):
        self.source, self.target = folder / "delta", folder / "delta-scored"

    def append(self, rows):
        from deltalake import write_deltalake

        write_deltalake(self.source, rows, mode="append", partition_by=["dt"])

    def drop_target(self):
        shutil.rmtree(self.target, ignore_errors=True)


class Iceberg:
    source, target = "iceberg://bench/news.items", "iceberg://bench/news.scored"

    def __init__(self, folder):
        from pyiceberg.catalog.sql import SqlCatalog

        settings = {"uri": f"sqlite:///{folder}/catalog.db", "warehouse": f"file://{folder}"}
        os.environ.update(
            {f"PYICEBERG_CATALOG__BENCH__{k.upper()}": v for k, v in settings.items()}
        )
        self._catalog = SqlCatalog("bench", **settings)
        self._catalog.create_namespace("news")

    def append(self, rows):
        if not self._catalog.table_exists("news.items"):
            with self._catalog.create_table("news.items", rows.schema).update_spec() as spec:
                spec.add_identity("dt")
        self._catalog.load_table("news.items").append(rows)

    def drop_target(self):
        if self._catalog.table_exists("news.scored"):
            self._catalog.purge_table("news.scored")


def tables(shop, results):
    folder = shop.work / "tables"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    kinds, rows = [Delta(folder), Iceberg(folder)], shop.table("ag_news", MILLION)
    # Each text is made unique, or those writers would store the few there are in a dictionary.
    rows = rows.set_column(1, "text", _numbered(rows))

    def append(part, day):
        for kind in kinds:
            kind.append(part.append_column("dt", pa.repeat(f"2027-01-{day:02}", len(part))))

    for day in range(1, DAYS + 1):
        (partition := folder / f"plain/dt=2027-01-{day:02}").mkdir(parents=True)
        write_parquet(rows, partition / "part-0.parquet", row_group_size=MILLION // 16)
        append(rows, day)

    def score(kind):
        return measure(shop.score("ag_news", kind.source, out=kind.target))

    def first_run(kind):
        kind.drop_target()
        return score(kind)

    def after_an_append(day):
        append(rows[: DAYS * MILLION // 100], DAYS + day)
        return map(score, kinds)

    files = shop.score("ag_news", folder / "plain", "--force", out=folder / "plain-scored")
    plain, *firsts = median_of([[measure(files), *map(first_run, kinds)] for _ in range(RUNS)])
    appends = median_of([list(after_an_append(day)) for day in range(1, RUNS + 1)])
    idle = median_of([list(map(score, kinds)) for _ in range(RUNS)])
    headings = ("", "First run", "Against Parquet", "Memory", "After a 1% append", "Nothing new")
    results.table(f"Tables of {DAYS} million ag_news rows, all columns carried", *headings)
    results.row("plain Parquet", seconds(plain), "", f"{plain.megabytes:.0f} MB", "", "")
    for kind, first, append_run, rerun in zip(kinds, firsts, appends, idle, strict=True):
        name = type(kind).__name__
        share = results.at_most(f"{name} append", append_run.seconds / first.seconds, 0.1, "{:.1%}")
        results.row(
            name,
            seconds(first),
            results.at_most(f"{name} first run", first.seconds / plain.seconds, 1.5),
            results.at_most(f"{name} memory", first.megabytes, 600, "{:.0f} MB"),
            f"{seconds(append_run)}, {share}",
            seconds(rerun),
        )
    shutil.rmtree(folder)


def _numbered(rows):
    return pc.binary_join_element_wise(rows["text"], rows["id"].cast(pa.string()), " ")
