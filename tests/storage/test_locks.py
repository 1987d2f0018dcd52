import pytest

from batchcls.errors import BusyError
from batchcls.storage.locks import locking_file, locking_folders
from tests.storage.stores import names


def lock(disk, name):
    return locking_file(disk / name) if "." in name else locking_folders([disk / name])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("out", "out"),
        ("out", "out/dt=1"),
        ("out/dt=1/h=2", "out"),
        ("out/a.parquet", "out/a.parquet"),
        ("out/a.parquet", "out"),
        ("out", "out/dt=1/a.parquet"),
    ],
)
def test_overlapping_places_wait_their_turn(disk, first, second):
    with lock(disk, first), pytest.raises(BusyError), lock(disk, second):
        pass
    with lock(disk, second):
        pass
    assert names(disk) == []


@pytest.mark.parametrize("pair", [("out/dt=1", "out/dt=2"), ("a.parquet", "b.parquet")])
def test_neighbours_go_side_by_side(disk, pair):
    with lock(disk, pair[0]), lock(disk, pair[1]):
        for name in pair:
            with pytest.raises(BusyError), lock(disk, name):
                pass
