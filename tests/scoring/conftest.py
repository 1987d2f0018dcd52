import pytest

from tests.scoring.lakes import Lake
from tests.storage.stores import bucket, disk, moto, store

__all__ = ["bucket", "disk", "moto", "store"]


@pytest.fixture
def lake(disk, classifier, tickets):
    return Lake(disk / "in", disk / "out", classifier, tickets)


@pytest.fixture
def any_lake(store, classifier, tickets):
    """On the local disk, then on S3."""
    return Lake(store / "in", store / "out", classifier, tickets)
