"""An empty folder to test in: on the local disk, or on a moto server at 127.0.0.1."""

import re
import subprocess
import sys
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

import pyarrow.fs as pafs
import pytest

from batchcls.storage.location import Location


@dataclass
class Moto:
    endpoint: str
    log: Path

    def requests(self):
        return re.findall(r"(?:GET|HEAD|PUT|POST|DELETE) /\S*", self.log.read_text())


@pytest.fixture(scope="session")
def moto(tmp_path_factory):
    log = tmp_path_factory.mktemp("moto") / "requests.log"
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", "0"]
    with log.open("w") as sink, subprocess.Popen(command, stdout=sink, stderr=sink) as server:
        try:
            while not (started := re.search(r"http://127\.0\.0\.1:\d+(?=\s)", log.read_text())):
                assert server.poll() is None, log.read_text()
                time.sleep(0.05)
            yield Moto(started[0], log)
        finally:
            server.kill()


@pytest.fixture
def bucket(moto, monkeypatch):
    for name in ("AWS_ENDPOINT_URL_S3", "AWS_PROFILE", "AWS_SESSION_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto.endpoint)
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "testing")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "testing")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    name = f"bucket-{uuid.uuid4().hex}"
    pafs.S3FileSystem(
        endpoint_override=moto.endpoint, region="us-east-1", allow_bucket_creation=True
    ).create_dir(name)
    return Location.of(f"s3://{name}")


@pytest.fixture
def disk(tmp_path):
    return Location.of(tmp_path)


@pytest.fixture(params=["disk", "bucket"])
def store(request):
    return request.getfixturevalue(request.param)


def put(location, content=b""):
    if location.is_local:
        location.fs.create_dir(location.parent.path)
    with location.fs.open_output_stream(location.path, compression=None) as stream:
        stream.write(content)


def names(folder):
    """Every file under `folder`, hidden ones too."""
    selector = pafs.FileSelector(folder.path, recursive=True, allow_not_found=True)
    infos = folder.fs.get_file_info(selector)
    return sorted(info.path.removeprefix(f"{folder.path}/") for info in infos if info.is_file)


def contents(folder):
    return {name: (folder / name).read_bytes() for name in names(folder)}
