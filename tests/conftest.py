"""Fixtures for every test: the real command, and tiny real models."""

import fcntl
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import batchcls
from tests.synthetic import make_tickets

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ.pop("BATCHCLS_MODEL", None)

PACKAGE = Path(batchcls.__file__).parent
COMMAND = Path(sys.executable).with_name("batchcls")


class Run(subprocess.CompletedProcess):
    @property
    def summary(self):
        assert self.stdout, self.stderr
        return json.loads(self.stdout.splitlines()[-1])


@pytest.fixture(scope="session")
def run():
    """Runs the installed command. `env` adds to the environment."""

    def run(*args, env=None, cwd=None):
        done = subprocess.run(
            [COMMAND, *map(str, args)],
            env=os.environ | (env or {}),
            cwd=cwd,
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
        return Run(done.args, done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture(scope="session")
def tickets():
    return make_tickets()


@pytest.fixture(scope="session")
def trained(pytestconfig):
    """Trains a named model once, and keeps it until the code that made it changes."""
    sources = [Path(__file__).parent / name for name in ("synthetic.py", "teacher/teachers.py")]
    for part in ("model", "training", "evaluation"):
        sources += sorted(p for p in (PACKAGE / part).rglob("*.*") if p.suffix != ".pyc")
    code = b"".join(path.read_bytes() for path in sources)
    cache = pytestconfig.cache.mkdir("models")

    def trained(name, data, **settings):
        recipe = repr(
            (data.to_pydict(), {k: v for k, v in settings.items() if k != "teacher"})
        ).encode()
        folder = cache / f"{name}-{hashlib.sha256(code + recipe).hexdigest()[:12]}"
        with (cache / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Workers of a parallel run share the cache.
            if not (folder / "model.onnx").exists():
                batchcls.train(data, model=folder, overwrite=True, **settings)
        return folder

    return trained


@pytest.fixture(scope="session")
def model(trained, tickets):
    """A model folder that tests must not change."""
    return trained("tickets", tickets)


@pytest.fixture(scope="session")
def other_model(trained, tickets):
    return trained("other", tickets, seed=1, epochs=3)


@pytest.fixture(scope="session")
def classifier(model):
    return batchcls.Classifier.load(model)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data sets, which is not part of the project."""
    if not (folder := os.environ.get("BATCHCLS_DATA")):
        pytest.skip("BATCHCLS_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def from_hub():
    """Returns a model's name once it is known to be at hand. Under CI it has to be."""

    def from_hub(name, *files):
        from huggingface_hub import hf_hub_download

        try:
            for file in files or ("tokenizer.json", "model.safetensors"):
                hf_hub_download(name, file)
        except OSError as error:
            if os.environ.get("CI"):
                raise
            pytest.skip(f"{name} cannot be downloaded: {error}")
        return name

    return from_hub
