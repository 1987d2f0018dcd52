"""Stale docs fail the build."""

import json
import re
import shlex
from dataclasses import fields
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from pyarrow import csv
from typer.main import get_command

import batchcls
from batchcls.cli.main import app
from batchcls.model.file.card import Card
from batchcls.training.settings import Settings
from tests.synthetic import make_tickets

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


@pytest.fixture
def clone(tmp_path, monkeypatch):
    (tmp_path / "jobs").symlink_to(ROOT / "jobs")
    monkeypatch.chdir(tmp_path)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_readmes_commands(clone, run):
    lines = [shlex.split(line, comments=True) for line in blocks("README.md", "sh")[0].splitlines()]
    trained, *others = [run(*words[1:]) for words in lines if words[:1] == ["batchcls"]]
    assert [done.returncode for done in (trained, *others)] == [0, 0, 0, 0]
    assert 0.6 < trained.summary["accuracy"] < 1
    assert pq.read_table("scored.parquet")["prediction"].null_count == 2


def test_the_walk_from_first_labels_to_a_model_in_use(clone, run):
    first, holdout, events = (
        make_tickets(rows, seed) for seed, rows in enumerate((300, 200, 2000))
    )
    csv.write_csv(first, "first.csv")
    csv.write_csv(holdout, "holdout.csv")
    Path("events").mkdir()
    pq.write_table(events.drop(["label"]), "events/part.parquet")
    summaries = {}
    for line in filter(None, blocks("docs/labelling.md", "sh")[0].splitlines()):
        _, command, *words = shlex.split(line, comments=True)
        done = run(command, *words)
        assert done.returncode == 0, done.stderr
        summaries[command] = done.summary
        if command == "pick":
            picked = csv.read_csv("next.csv").drop(["label"])
            csv.write_csv(
                picked.append_column("label", events["label"].take(picked["id"])), "next.csv"
            )
    assert summaries["train"]["rows"] == 400
    assert summaries["score"]["model_id"] == summaries["promote"]["model_id"]


def test_the_python_page(clone):
    names = {}
    exec("\n".join(blocks("docs/python.md", "python")), names)
    assert names["scored"].rows == len(names["labelled"]) > 0


def test_every_flag_and_field_is_described():
    commands = get_command(app).commands.values()
    flags = {p.opts[0] for command in commands for p in command.params if p.opts[0][0] == "-"}
    names = {flag for flag in flags if f"`{flag[2:].replace('-', '_')}`" not in MANUAL}
    summaries = [getattr(batchcls, name) for name in batchcls.__all__ if name.endswith("Summary")]
    for kind in (Card, *summaries):
        names |= {f"`{field.name}" for field in fields(kind)}
    assert {name for name in names if name not in MANUAL} == set()


@pytest.mark.parametrize("setting", fields(Settings), ids=lambda field: field.name)
def test_the_documented_defaults_are_the_real_ones(setting):
    default = "" if setting.default is None else f"`{json.dumps(setting.default)}` "
    assert f"| `{setting.name}` | {default}|" in MANUAL


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = (page.parent / path if path else page).read_text()
        headings = re.findall(r"^#+ (.*)", target, re.MULTILINE)
        assert not anchor or anchor in [
            h.lower().replace("`", "").replace(" ", "-") for h in headings
        ]
