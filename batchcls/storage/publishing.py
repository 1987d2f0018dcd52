"""Writing a file whole or not at all, and removing one."""

import os
import re
import stat
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from batchcls.errors import OutputError
from batchcls.storage.location import Location
from batchcls.storage.stores import StoreDown

LONGEST_NAME = 255  # Bytes, on most file systems.
# Arrow and Spark skip a leading dot; DuckDB skips only what does not end in .parquet.
TEMPORARY = re.compile(r"\.batchcls-[0-9a-f]{8}-[0-9a-f]{12}\.tmp")


@contextmanager
def publishing(location: Location) -> Iterator[Path]:
    """Yield a local path to write to; it becomes `location` if the block ends without an error."""
    stage = _beside if location.is_local else _uploading
    with output_errors(location), stage(location) as path:
        yield path


def publish(location: Location, content: bytes) -> None:
    with publishing(location) as path:
        path.write_bytes(content)


@contextmanager
def creating(location: Location) -> Iterator[Path]:
    """Like `publishing`, for a new name that no one reads until a table's commit has it.

    It has no hidden name, which a vacuum would pass over if the run were killed.
    """
    with (
        output_errors(location),
        (_in_place if location.is_local else _uploading)(location) as path,
    ):
        yield path


def remove(location: Location) -> None:
    """Delete a file, if it is there."""
    with output_errors(location, "remove"), suppress(FileNotFoundError, NotADirectoryError):
        if location.is_local:
            os.unlink(location.path)  # noqa: PTH108
        elif location.is_s3 or location.kind() != "missing":  # HDFS has no error for that.
            location.fs.delete_file(location.path)


def is_temporary(name: str) -> bool:
    """Whether `name` is that of a file which is, or was, being published."""
    return TEMPORARY.fullmatch(name) is not None


def temporaries_of(location: Location) -> list[str]:
    """The names of the local files that were to become `location`."""
    pattern = f".batchcls-{name_digest(location.name)}-*.tmp"
    return [path.name for path in Path(location.parent.path).glob(pattern)]


@contextmanager
def output_errors(location: Location, action: str = "write") -> Iterator[None]:
    """Turn an OSError into an OutputError about `location`."""
    try:
        with location.watching():
            yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error).rstrip(".")
        check = "the store" if isinstance(error, StoreDown) else "free space"
        raise OutputError(
            f"Cannot {action} {location}: {reason}. Check the path, permissions and {check}."
        ) from error


def name_digest(name: str) -> str:
    """Stands for `name` inside another file's name, where it might not fit."""
    return f"{zlib.crc32(os.fsencode(name)):08x}"


def _temporary_for(location: Location) -> Location:
    return location.parent / f".batchcls-{name_digest(location.name)}-{os.urandom(6).hex()}.tmp"


@contextmanager
def _beside(location: Location) -> Iterator[Path]:
    temporary = Path(_temporary_for(location).path)
    if not temporary.parent.is_dir():
        temporary.parent.mkdir(parents=True, exist_ok=True)
    try:
        mode = _inherit_access(temporary, Path(location.path))
        yield temporary
        with temporary.open("rb", buffering=0) as written:
            if mode is not None:
                with suppress(PermissionError):  # Some file systems have no modes.
                    os.fchmod(written.fileno(), mode)
            os.fsync(written.fileno())  # Or a power cut could leave the new name on an empty file.
        temporary.replace(location.path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


@contextmanager
def _in_place(location: Location) -> Iterator[Path]:
    path = Path(location.path)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield path
        with path.open("rb", buffering=0) as written:
            os.fsync(written.fileno())
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def _inherit_access(temporary: Path, replaced: Path) -> int | None:
    """Start a replacement as private, with the old file's owners. Returns the mode to end in."""
    try:
        old = replaced.stat()
    except FileNotFoundError:
        return None
    temporary.touch(0o600)
    with suppress(OSError):
        os.chown(temporary, -1, old.st_gid)
        os.chown(temporary, old.st_uid, -1)
    is_same_group = temporary.stat().st_gid == old.st_gid
    mode = stat.S_IMODE(old.st_mode)
    # Another group gets no more than everyone had.
    return mode if is_same_group else mode & ~0o070 | (mode & 0o007) << 3


@contextmanager
def _uploading(location: Location) -> Iterator[Path]:
    # A file without a name: not even SIGKILL leaves it behind.
    with tempfile.TemporaryFile() as staged:
        path = Path(f"/dev/fd/{staged.fileno()}")
        yield path
        staged.seek(0)
        assert location.store
        location.store.upload(path, location.path, _temporary_for(location).path)
