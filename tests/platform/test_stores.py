"""The job on real servers at 127.0.0.1: SeaweedFS for S3, and Azurite for Azure Blob Storage."""

import base64
import hmac
import os
import socket
import subprocess
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

import pyarrow as pa
import pyarrow.fs as pafs
import pytest
from deltalake import DeltaTable, write_deltalake

import batchcls
from batchcls.scoring.lakehouse import job
from batchcls.storage.location import Location
from batchcls.storage.publishing import publishing
from batchcls.storage.stores import BLOCK_BYTES
from batchcls.tables.lakehouse.delta import connection
from tests.scoring.lakes import Lake, counts
from tests.storage.stores import contents, names

SERVERS = Path(__file__).parents[2] / ".venv-stores"
ACCOUNT, KEY = "testing", base64.b64encode(b"only for these tests").decode()


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


@contextmanager
def serving(command, folder, is_ready, env=None):
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            list(map(str, command)),
            stdout=log,
            stderr=log,
            cwd=folder,
            env=os.environ | (env or {}),
        ) as server,
    ):
        try:
            for _ in range(300):
                assert server.poll() is None, (folder / "log").read_text()
                try:
                    is_ready()
                    break
                except OSError:
                    time.sleep(0.2)
            yield
        finally:
            server.kill()


@pytest.fixture(scope="module")
def seaweed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seaweed")
    services = ("s3", "master", "volume", "filer")
    ports = free_ports(2 * len(services))
    flags = [f"-{name}.port={port}" for name, port in zip(services, ports, strict=False)]
    flags += [f"-{name}.port.grpc={port}" for name, port in zip(services, ports[4:], strict=True)]
    flags += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    flags += ["-s3.port.iceberg=0", "-master.volumeSizeLimitMB=256", "-volume.max=100"]
    endpoint = f"http://127.0.0.1:{ports[0]}"
    keys = {"AWS_ACCESS_KEY_ID": ACCOUNT, "AWS_SECRET_ACCESS_KEY": "secret"}
    fs = pafs.S3FileSystem(
        access_key=ACCOUNT,
        secret_key="secret",
        endpoint_override=endpoint,
        region="us-east-1",
        allow_bucket_creation=True,
    )
    command = [SERVERS / "bin/weed", "server", "-s3", f"-dir={folder}", *flags]
    with serving(command, folder, lambda: fs.create_dir("lake/ready"), keys):
        yield f"s3://{ACCOUNT}:secret@lake/{{}}?endpoint_override={endpoint}&region=us-east-1"


def shared_access_signature():
    """With one, Arrow looks for no credentials elsewhere."""
    grant = {
        "sp": "rwdlac",
        "ss": "b",
        "srt": "sco",
        "se": "2099-01-01T00:00:00Z",
        "sv": "2019-12-12",
    }
    signed = "{0}\n{sp}\n{ss}\n{srt}\n\n{se}\n\n\n{sv}\n".format(ACCOUNT, **grant)
    signature = hmac.digest(base64.b64decode(KEY), signed.encode(), "sha256")
    return urlencode(grant | {"sig": base64.b64encode(signature)})


@pytest.fixture(scope="module")
def azurite(tmp_path_factory):
    folder, (port,) = tmp_path_factory.mktemp("azurite"), free_ports(1)
    command = [SERVERS / "node_modules/.bin/azurite-blob", "--blobHost", "127.0.0.1"]
    command += ["--blobPort", port, "--disableTelemetry", "--skipApiVersionCheck", "--silent"]
    uri = (
        f"abfs://{ACCOUNT}@127.0.0.1:{port}/lake/{{}}?enable_tls=false&{shared_access_signature()}"
    )

    def is_ready():
        socket.create_connection(("127.0.0.1", port)).close()
        Location.of(uri.format("")).fs.create_dir("lake")

    with serving(command, folder, is_ready, {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"}):
        yield uri


@pytest.fixture(params=["seaweed", "azurite"])
def uri(request):
    """Gives the URI, with its credentials, of a path in a folder of this test's own."""
    pattern, folder = request.getfixturevalue(request.param), uuid.uuid4().hex
    return lambda path: pattern.format(f"{folder}/{path}")


def test_a_mirror_is_made_skipped_and_rewritten(uri, classifier, tickets):
    lake = Lake(Location.of(uri("in")), Location.of(uri("out")), classifier, tickets)

    def score(**options):
        return counts(batchcls.score(uri("in"), uri("out"), model=classifier, **options))

    kept = lake.add("dt=1/a.parquet")
    lake.add("dt=2/a.parquet", "dt=3/old.parquet")
    assert [score(), score()] == [(3, 0, 0), (0, 3, 0)]
    lake.drop("dt=3/old.parquet")
    new = lake.add("dt=2/a.parquet", "dt=3/new.parquet")
    assert score(orphans="replace") == (2, 1, 0)
    assert lake.ids() == kept + new and lake.marked() == {"", "dt=1", "dt=2", "dt=3"}
    assert len(names(lake.target)) == 7


def test_of_two_runs_on_a_delta_table_one_commits(seaweed, classifier, tickets, monkeypatch):
    source, target = (seaweed.format(f"{uuid.uuid4().hex}/table") for _ in range(2))
    uri, options = connection(Location.of(source))
    together, write_ledger = threading.Barrier(2, timeout=60), job.write_ledger
    monkeypatch.setattr(job, "write_ledger", lambda *a: (write_ledger(*a), together.wait()))
    for times in (1, 2):
        write_deltalake(uri, tickets, mode="append", storage_options=options)
        with ThreadPoolExecutor(2) as pool:
            runs = [pool.submit(batchcls.score, source, target, model=classifier) for _ in "ab"]
        assert {type(run.exception()) for run in runs} == {type(None), batchcls.BusyError}
        scored = DeltaTable(str(Location.of(target)), storage_options=options)
        assert len(pa.table(scored.scan())) == times * len(tickets)


def test_a_large_output_arrives_whole(uri):
    content = os.urandom(5 * BLOCK_BYTES + 1)
    with publishing(target := Location.of(uri("a.parquet"))) as path:
        path.write_bytes(content)
    assert contents(target.parent) == {"a.parquet": content}


def test_a_model_is_trained_promoted_and_rolled_back_there(uri, model, tickets):
    holdout = pa.table(tickets[1000:])
    trained = batchcls.train(tickets[:300], model=uri("candidate"), epochs=1)
    for candidate in (uri("candidate"), model):
        batchcls.promote(candidate, uri("current.onnx"), holdout=holdout, tolerance=1)
    assert batchcls.roll_back(uri("current.onnx")) == trained.model_id
