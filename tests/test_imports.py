"""Imports point one way, and only at packages that are declared."""

import ast
import re
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# A part imports only from itself and from earlier layers.
LAYERS = [
    "errors",
    "compiled extras options parallel progress stored",
    "storage",
    "tables",
    "model",
    "scoring evaluation",
    "training promotion spark",
    "curation",
    "",
    "cli",
    "__main__",
]
FOR_USERS = ("delta", "evaluate", "iceberg", "spark", "train")
LAYER_OF = {part: n for n, parts in enumerate(LAYERS) for part in parts.split(" ")}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.glob("batchcls/**/*.py")
}


def imports(source, package):
    """Every module that the source names, in any form of import and at any depth."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            home = resolve_name("." * node.level + (node.module or ""), package)
            named = (f"{home}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else home for name in named)


def imports_of(module):
    path = MODULES[module]
    return set(imports(path.read_text(), ".".join(path.parent.relative_to(ROOT).parts)))


def part_of(module):
    return [*module.split("."), ""][1]


def is_allowed(importer, imported):
    own, other = part_of(importer), part_of(imported)
    if own == "cli" and other not in ("cli", "", "errors", "progress"):
        return imported.endswith((".options", ".settings"))
    if other == "scoring" and own not in ("scoring", ""):
        return False
    return own == other or LAYER_OF[other] < LAYER_OF[own]


@pytest.mark.parametrize(
    "line",
    [
        "import batchcls.training.job",
        "import batchcls",
        "from batchcls import training",
        "from batchcls import train",
        "from ..training import job",
        "from .. import cli",
        "def f():\n from batchcls.scoring.job import score",
    ],
)
def test_every_form_of_a_wrong_import_is_seen(line):
    (imported,) = imports(line, "batchcls.model")
    assert not is_allowed("batchcls.model.file.opening", imported)


def test_imports_point_one_way():
    graph = {module: imports_of(module) & MODULES.keys() for module in MODULES}
    assert [
        (one, other) for one in graph for other in graph[one] if not is_allowed(one, other)
    ] == []
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_every_imported_package_is_declared():
    def plain(requirement):
        return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [project["optional-dependencies"][name] for name in FOR_USERS]
    declared = {plain(each) for group in (project["dependencies"], *extras) for each in group}
    imported = {name.partition(".")[0] for module in MODULES for name in imports_of(module)}
    homes = packages_distributions()
    assert {
        name
        for name in imported - sys.stdlib_module_names
        if declared.isdisjoint(map(plain, homes.get(name, [name])))
    } == set()
