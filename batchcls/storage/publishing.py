"""Writing a file whole or not at all, and removing one."""

import os
import re
import tempfile
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from batchcls.errors import OutputError
from batchcls.storage.location import Location

# Arrow and Spark skip a leading dot; DuckDB skips only what does not end in .parquet.
TEMPORARY = re.compile(r"\.batchcls-[0-9a-f]{8}-[0-9a-f]{12}\.tmp")
ONE_REQUEST_BYTES = 8 << 20  # Under Arrow's part size, so S3 takes all of it or none.


@contextmanager
def publishing(location: Location) -> Iterator[Path]:
    """Yield a local path to write to; it becomes `location` if the block ends without an error."""
    stage = _beside if location.is_local else _uploading
    with output_errors(location), stage(location) as path:
        yield path


def remove(location: Location) -> None:
    """Delete a file, if it is there."""
    with output_errors(location, "remove"), suppress(FileNotFoundError, NotADirectoryError):
        if location.is_local:
            os.unlink(location.path)  # noqa: PTH108
        else:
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
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error).rstrip(".")
        raise OutputError(
            f"Cannot {action} {location}: {reason}. Check the path, permissions and free space."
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
        yield temporary
        with temporary.open("rb", buffering=0) as written:
            os.fsync(written.fileno())  # Or a power cut could leave the new name on an empty file.
        temporary.replace(location.path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


@contextmanager
def _uploading(location: Location) -> Iterator[Path]:
    # A file without a name: not even SIGKILL leaves it behind.
    with tempfile.TemporaryFile() as staged:
        path = Path(f"/dev/fd/{staged.fileno()}")
        yield path
        staged.seek(0)
        if location.is_s3 and path.stat().st_size <= ONE_REQUEST_BYTES:
            # In a thread, where no signal can fall between opening the stream and filling it.
            with ThreadPoolExecutor(1) as uploader:
                uploader.submit(_upload, path, location).result()
        else:
            _upload_then_move(path, location)


def _upload(path: Path, location: Location) -> None:
    """Not `pyarrow.fs.copy_files`, which says nothing when a store rejects the last request."""
    with path.open("rb") as source:
        block = source.read(ONE_REQUEST_BYTES)
        with location.fs.open_output_stream(location.path, compression=None) as sink:
            while block:
                sink.write(block)
                block = source.read(ONE_REQUEST_BYTES)


def _upload_then_move(path: Path, location: Location) -> None:
    """Arrow completes an interrupted stream, so a long one is never opened on the final name."""
    temporary = _temporary_for(location)
    try:
        if not location.is_s3:
            location.fs.create_dir(location.parent.path)
        _upload(path, temporary)
        location.fs.move(temporary.path, location.path)
    except BaseException:
        with suppress(OSError):
            location.fs.delete_file(temporary.path)
        raise
