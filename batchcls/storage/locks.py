"""Keeping two runs off the same local files. The kernel frees a lock when its process dies."""

import fcntl
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from batchcls.errors import BusyError
from batchcls.storage.location import Location
from batchcls.storage.publishing import name_digest, output_errors

log = logging.getLogger(__name__)


@contextmanager
def locking_folders(folders: Iterable[Location]) -> Iterator[None]:
    """Own each folder and all below it, or raise BusyError. Remote folders are not locked.

    The locks are on the directories themselves, so they leave no file, and they reach above the
    output, so a run into `scored/dt=1` meets a run into `scored`.
    """
    with ExitStack() as held:
        shared: set[Path] = set()
        for folder in folders:
            if folder.is_local:
                with output_errors(folder):
                    path = Path(folder.canonical())
                    _share_parents(path, folder, held, shared)
                    path.mkdir(exist_ok=True)
                    _lock(path, os.O_RDONLY, fcntl.LOCK_EX, folder, held)
        yield


@contextmanager
def locking_file(file: Location) -> Iterator[None]:
    """Own one file, which need not exist, or raise BusyError. Its neighbours stay free."""
    with ExitStack() as held:
        if file.is_local:
            with output_errors(file):
                path = Path(file.parent.canonical(), f".batchcls-{name_digest(file.name)}.lock")
                _share_parents(path, file, held, set())
                descriptor = _lock(path, os.O_RDWR | os.O_CREAT, fcntl.LOCK_EX, file, held)
                # An owner unlinks before it unlocks, so a lock on a nameless file is worthless.
                if os.fstat(descriptor).st_nlink == 0:
                    raise _busy(file)
                held.callback(path.unlink, missing_ok=True)
        yield


def _share_parents(path: Path, wanted: Location, held: ExitStack, shared: set[Path]) -> None:
    for parent in reversed(path.parents):
        if parent not in shared:
            shared.add(parent)
            parent.mkdir(exist_ok=True)
            with suppress(PermissionError):  # We may pass through a folder that we cannot read.
                _lock(parent, os.O_RDONLY, fcntl.LOCK_SH, wanted, held)


def _lock(path: Path, flags: int, mode: int, wanted: Location, held: ExitStack) -> int:
    descriptor = os.open(path, flags, 0o666)
    held.callback(os.close, descriptor)
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        raise _busy(wanted) from None
    except OSError as error:
        if mode == fcntl.LOCK_EX:
            log.warning("%s cannot be locked (%s). Let no runs overlap.", wanted, error.strerror)
    return descriptor


def _busy(wanted: Location) -> BusyError:
    return BusyError(f"Another run is writing to {wanted}. Try again when it has ended.")
