"""One version of a table, as both kinds have it: columns, and data files in partitions."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from batchcls.errors import BatchclsError, InputError
from batchcls.storage.location import Location
from batchcls.storage.publishing import LONGEST_NAME
from batchcls.tables.formats.parquet.types import with_hidden_type
from batchcls.tables.lakehouse.columns import Column

NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_SPECIAL = re.compile(r"(?![\w.-])[\x00-\x7f]")
_LOGIN = re.compile(r"(?<=://)[^/@\s]*:[^@\s]*@")

Positions = NDArray[np.int64]


@dataclass(frozen=True)
class Partition:
    name: str
    """Such as `dt=2027-01-01/country=DE`. Empty without partitioning."""

    values: Any = field(compare=False)
    """As the table's library has them."""

    @classmethod
    def of(cls, spelt: Mapping[str, str | None], values: Any) -> "Partition":
        pairs = ((key, NO_VALUE if value is None else value) for key, value in spelt.items())
        return cls("/".join("=".join(map(_escaped, pair)) for pair in pairs), values)

    @property
    def folder(self) -> str:
        """In ASCII, without which polars cannot read a Delta table on S3."""
        return "/".join(quote(name, safe="%=")[:LONGEST_NAME] for name in self.name.split("/"))


def is_selected(partition: str, wanted: str) -> bool:
    """Whether the partition has every `key=value` of `wanted`, escaped or not."""
    names = {spelling for name in partition.split("/") for spelling in (name, unquote(name))}
    return all({name, unquote(name)} & names for name in wanted.strip("/").split("/"))


def _escaped(text: str) -> str:
    return _SPECIAL.sub(lambda special: quote(special[0], safe=""), text)


@dataclass(frozen=True)
class DataFile:
    location: Location
    size: int
    partition: Partition | None
    """None if it was written before the table's partitioning changed."""

    deletes: str
    """Names whatever marks some of its rows as deleted."""

    entry: Any = field(compare=False)
    """As the table's library has it."""


class Snapshot(ABC):
    kind: str
    name: str  # As it was given.
    address: str  # The same however it was spelt.
    id: str  # Another, once the table is dropped and made again.
    version: str | None
    columns: dict[str, Column]
    unwritable: dict[str, str]  # Columns that hold a type which Arrow cannot write, and that type.
    partitioning: Sequence[object]  # Equal for tables that are partitioned alike.
    partition_columns: list[str]
    files: list[DataFile]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def schema(self) -> pa.Schema:
        fields = (column.field() for column in self.columns.values())
        return pa.schema(with_hidden_type(each, self.unwritable.get(each.name)) for each in fields)

    @abstractmethod
    def path_of(self, file: DataFile) -> str:
        """As the log has it."""

    @abstractmethod
    def deleted_rows(self, file: DataFile) -> Positions:
        """Sorted. Called only for a file with `deletes`."""

    @abstractmethod
    def stand_in(self, file: DataFile, column: Column) -> pa.Scalar | None:
        """The value of a column that is not in the file, such as a partition's."""


def refusal(table: object, feature: str) -> InputError:
    return InputError(
        f"{table} uses {feature}, which batchcls cannot read rightly. Rewrite the table without "
        "that, or read it with Spark and batchcls.spark."
    )


@contextmanager
def library_errors(kind: type[BatchclsError], what: str, advice: str) -> Iterator[None]:
    """Each store and catalogue behind these libraries has its own errors, with no common base."""
    try:
        yield
    except BatchclsError:
        raise
    except Exception as error:
        cause = _LOGIN.sub("", " ".join(str(error).split())).rstrip(".") or type(error).__name__
        raise kind(f"Cannot {what}: {cause}. {advice}") from None
