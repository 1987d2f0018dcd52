"""One name for a file or folder, on a local disk or behind a URI."""

import os
import re
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import parse_qsl, quote, unquote

import pyarrow as pa
import pyarrow.fs as pafs

from batchcls.errors import UsageError
from batchcls.options import require_utf8
from batchcls.storage.s3 import S3
from batchcls.storage.stores import Store

Presence = Literal["file", "folder", "missing"]

LOCAL = pafs.LocalFileSystem()
KINDS: dict[pafs.FileType, Presence] = {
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
HALF_URI = re.compile(r"([a-zA-Z][a-zA-Z0-9+]+):/(?!/)")
GCS_RETRY_SECONDS = 30  # Its client would go on for a quarter of an hour.


@dataclass(frozen=True, slots=True)
class Location:
    """A path on a pyarrow file system. `str()` is safe to show: it holds no credentials."""

    fs: pafs.FileSystem = field(repr=False, compare=False)
    path: str
    shown: str = field(compare=False)
    store: Store | None = field(default=None, repr=False, compare=False)

    @classmethod
    def of(cls, path_or_uri: str | os.PathLike[str]) -> "Location":
        """Paths in URIs are literal, as for Spark and the AWS CLI; only `file://` is decoded."""
        try:
            text = os.fspath(path_or_uri)
        except TypeError:
            raise UsageError(f"Pass a path or a URI, not a {type(path_or_uri).__name__}.") from None
        if not text:
            raise UsageError("A path is empty. Check the variable that should have filled it.")
        _refuse_misspelt(text)
        if re.match(r"(?i)file:/(?!/)", text):  # As Hadoop writes it.
            text = f"file://{text[len('file:') :]}"
        uri = URI.fullmatch(text)
        if uri and uri["scheme"].lower() != "file":
            return _remote(uri)
        if uri and uri["host"] not in ("", "localhost"):
            raise UsageError(f"{text} names a host. For a local path, start with file:///.")
        path = Path(unquote(uri["path"]) if uri else os.path.expanduser(text))  # noqa: PTH111
        absolute = path.resolve() if ".." in path.parts else path.absolute()
        require_utf8(str(absolute), "The path")
        return cls(LOCAL, str(absolute), str(path))

    def __str__(self) -> str:
        return self.shown

    def __truediv__(self, relative: str) -> "Location":
        if not relative:
            return self
        shown = relative if self.shown == "." else f"{self.shown.removesuffix('/')}/{relative}"
        return Location(self.fs, f"{self.path.removesuffix('/')}/{relative}", shown, self.store)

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
            return Location(self.fs, path, ".", self.store)
        shown = self.shown.removesuffix(f"/{name}")
        return Location(self.fs, path, shown if shown not in ("", self.shown) else path, self.store)

    def beside(self, uri: str) -> "Location":
        """Another place. In the same bucket, it has this one's settings and credentials."""
        top = self.folders_above()[-1] if self.folders_above() else self
        plain = re.sub(r"^s3[an]:", "s3:", uri)
        if not self.is_local and plain.startswith(f"{top.shown}/"):
            return top / plain.removeprefix(f"{top.shown}/")
        return Location.of(uri)

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, pafs.LocalFileSystem)

    @property
    def is_s3(self) -> bool:
        return bool(self.fs.type_name == "s3")

    def folders_above(self) -> list["Location"]:
        """Nearest first."""
        return [] if self.parent == self else [self.parent, *self.parent.folders_above()]

    def watching(self) -> AbstractContextManager[None]:
        """Around requests: raises StoreDown if their failure is the whole store's."""
        return self.store.watching(self.parent.path) if self.store else nullcontext()

    def canonical(self) -> str:
        """The same string however this place was spelt, through links or from another folder."""
        return os.path.realpath(self.path) if self.is_local else self.shown

    def kind(self) -> Presence:
        """Raises OSError when the file system cannot say."""
        return KINDS.get(self.fs.get_file_info(self.path).type, "file")

    def read_bytes(self) -> bytes:
        """The file as stored, whatever its extension. Raises OSError."""
        with self.fs.open_input_file(self.path) as file:
            return bytes(file.read())


def _refuse_misspelt(text: str) -> None:
    """Any of these would quietly become a local file or folder."""
    if text == "-":
        raise UsageError("batchcls reads and writes files, not standard streams. Pass a path.")
    if text.lower().startswith("iceberg:/"):
        raise UsageError(
            "An Iceberg table cannot stand here, or is misspelt. Pass a file's path; or, for rows, "
            "iceberg://CATALOG/namespace.table as a string."
        )
    if (half := HALF_URI.match(text)) and half[1].lower() != "file":
        scheme = half[1].lower()
        remedy = {"dbfs": "Start it with /dbfs/", "hdfs": "Start it with hdfs://HOST/"}.get(
            scheme, f"Start it with {scheme}://, in a string: pathlib drops the second slash"
        )
        raise UsageError(f"A path that starts with {half[0]} is not a URI. {remedy}.")


def _remote(uri: re.Match[str]) -> Location:
    scheme = "s3" if uri["scheme"].lower() in ("s3", "s3a", "s3n") else uri["scheme"].lower()
    require_utf8(uri["host"] + uri["path"], "The URI")
    host, query = uri["host"], uri["query"] or ""
    path = re.sub("/+", "/", uri["path"]).rstrip("/")  # A variable may end in a slash.
    if scheme in ("gs", "gcs") and "retry_limit_seconds" not in query:
        query = f"{query}&retry_limit_seconds={GCS_RETRY_SECONDS}".removeprefix("&")
    shown = f"{scheme}://{host}{path}"
    login = (unquote(uri["user"]), unquote(uri["secret"])) if uri["secret"] else None
    if login and scheme.startswith("abfs"):  # Arrow would ignore it, and use another identity.
        raise UsageError(f"{shown} cannot take an account key. Put a SAS token in its query.")
    account = f"{uri['user']}:{quote(login[1], safe='')}@" if login else ""
    full = f"{scheme}://{account}{host}{quote(path)}{'?' if query else ''}{query}"
    store: Store
    try:
        if scheme == "s3":
            store, inner = S3(host, dict(parse_qsl(query)), login), host + path
        else:
            fs, inner = pafs.FileSystem.from_uri(full)
            store = Store(fs)
    except (OSError, ValueError, pa.ArrowException) as error:
        reason = str(error).replace(full, shown)
        # The cause is dropped because it quotes the URI, credentials and all.
        raise UsageError(f"Cannot open {shown}: {reason}. Check the URI.") from None
    return Location(store.fs, inner.rstrip("/"), shown, store)
