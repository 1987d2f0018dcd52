"""One name for a file or folder, on a local disk or behind a URI."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import parse_qsl, quote, unquote, urlencode

import pyarrow as pa
import pyarrow.fs as pafs

from batchcls.errors import UsageError

Kind = Literal["file", "folder", "missing"]

LOCAL = pafs.LocalFileSystem()
KINDS: dict[pafs.FileType, Kind] = {
    pafs.FileType.Directory: "folder",
    pafs.FileType.NotFound: "missing",
}
# Not urlsplit: a secret key may hold a slash, and an object's name a hash.
URI = re.compile(
    r"(?P<scheme>[a-zA-Z][a-zA-Z0-9+.-]+)://"
    r"(?:(?P<user>[^/@:]*):(?!\d+/)(?P<secret>[^@]*)@)?"
    r"(?P<host>[^/?]*)(?P<path>[^?]*)(?:\?(?P<query>.*))?",
    re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class Location:
    """A path on a pyarrow file system. `str()` is safe to show: it holds no credentials."""

    fs: pafs.FileSystem = field(repr=False, compare=False)
    path: str
    shown: str = field(compare=False)

    @classmethod
    def of(cls, path_or_uri: str | os.PathLike[str]) -> "Location":
        """Paths in URIs are literal, as for Spark and the AWS CLI; only `file://` is decoded."""
        try:
            text = os.fspath(path_or_uri)
        except TypeError:
            raise UsageError(f"Pass a path or a URI, not a {type(path_or_uri).__name__}.") from None
        if not text:
            raise UsageError("A path is empty. Check the variable that should have filled it.")
        uri = URI.fullmatch(text)
        if uri and uri["scheme"].lower() != "file":
            return _remote(uri)
        path = Path(unquote(uri["path"]) if uri else os.path.expanduser(text))  # noqa: PTH111
        absolute = path.resolve() if ".." in path.parts else path.absolute()
        return cls(LOCAL, str(absolute), str(path))

    def __str__(self) -> str:
        return self.shown

    def __truediv__(self, relative: str) -> "Location":
        if not relative:
            return self
        shown = relative if self.shown == "." else f"{self.shown.removesuffix('/')}/{relative}"
        return Location(self.fs, f"{self.path.removesuffix('/')}/{relative}", shown)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> "Location":
        """The enclosing folder. A root or a bucket is its own parent."""
        above, slash, name = self.path.rpartition("/")
        if not slash or not name:
            return self
        path = above or "/"
        if self.shown == name:
            return Location(self.fs, path, ".")
        shown = self.shown.removesuffix(f"/{name}")
        return Location(self.fs, path, shown if shown not in ("", self.shown) else path)

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, pafs.LocalFileSystem)

    @property
    def is_s3(self) -> bool:
        return bool(self.fs.type_name == "s3")

    def canonical(self) -> str:
        """The same string however this place was spelt, through links or from another folder."""
        return os.path.realpath(self.path) if self.is_local else self.shown

    def kind(self) -> Kind:
        """Raises OSError when the file system cannot say."""
        return KINDS.get(self.fs.get_file_info(self.path).type, "file")

    def read_bytes(self) -> bytes:
        """The file as stored, whatever its extension. Raises OSError."""
        with self.fs.open_input_file(self.path) as file:
            return bytes(file.read())


def _remote(uri: re.Match[str]) -> Location:
    scheme = "s3" if uri["scheme"].lower() in ("s3", "s3a", "s3n") else uri["scheme"].lower()
    path = uri["path"].rstrip("/")
    shown = f"{scheme}://{uri['host']}{path}"
    login = f"{uri['user']}:{quote(unquote(uri['secret']), safe='')}@" if uri["secret"] else ""
    query = uri["query"] or ""
    if scheme == "s3":
        query = urlencode(_s3_settings() | dict(parse_qsl(query)), quote_via=quote)
    full = f"{scheme}://{login}{uri['host']}{quote(path)}{'?' if query else ''}{query}"
    try:
        fs, inner = pafs.FileSystem.from_uri(full)
    except (OSError, pa.ArrowException) as error:
        reason = str(error).replace(full, shown)
        # The cause is dropped because it quotes the URI, credentials and all.
        raise UsageError(f"Cannot open {shown}: {reason}. Check the URI.") from None
    return Location(_for_uploads(fs) if scheme == "s3" else fs, inner.rstrip("/"), shown)


def _s3_settings() -> dict[str, str]:
    """Given a region or an endpoint, Arrow does not ask AWS where the bucket is."""
    variables = {
        "region": ("AWS_REGION", "AWS_DEFAULT_REGION"),
        "endpoint_override": ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"),
    }
    return {
        setting: value
        for setting, (first, second) in variables.items()
        if (value := os.environ.get(first) or os.environ.get(second))
    }


def _for_uploads(fs: pafs.S3FileSystem) -> pafs.S3FileSystem:
    """A small object goes up in a single request, and a large one without piling up in memory."""
    _, (settings,) = fs.__reduce__()  # A URI cannot say this, and only pickling shows the rest.
    return pafs.S3FileSystem(**settings | {"allow_delayed_open": True, "background_writes": False})
