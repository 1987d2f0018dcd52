import pyiceberg.catalog
import pytest
from pyiceberg.utils.config import Config

from tests.lakehouse.tables import Delta, Iceberg, Pair
from tests.storage.stores import bucket, disk, moto, store

__all__ = ["bucket", "disk", "moto", "store"]


@pytest.fixture
def pair_in(tmp_path, monkeypatch, classifier, tickets):
    """Makes a source and an output, neither of which exists yet."""

    def pair_in(kind, place):
        if kind is Iceberg:
            for name, value in Iceberg.variables(tmp_path / "catalog.db", place).items():
                monkeypatch.setenv(name, value)
            monkeypatch.setattr(pyiceberg.catalog, "_ENV_CONFIG", Config())  # Read on import.
        return Pair(kind(place, "events"), kind(place, "scored"), classifier, tickets)

    return pair_in


@pytest.fixture(params=[Delta, Iceberg])
def kind(request):
    return request.param


@pytest.fixture
def pair(pair_in, kind, disk):
    return pair_in(kind, disk)


@pytest.fixture
def any_pair(pair_in, kind, store):
    """On the local disk, then on S3."""
    return pair_in(kind, store)


@pytest.fixture
def delta(pair_in, disk):
    return pair_in(Delta, disk)


@pytest.fixture
def iceberg(pair_in, disk):
    return pair_in(Iceberg, disk)
