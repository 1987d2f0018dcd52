"""What a caller can ask of the scoring job. Imports nothing heavy, so `--help` stays quick."""

from dataclasses import dataclass
from enum import StrEnum

from batchcls.errors import UsageError


class Orphans(StrEnum):
    """What becomes of outputs whose input has vanished."""

    KEEP = "keep"
    DELETE = "delete"


@dataclass(frozen=True)
class RerunOptions:
    """These choose which files are written and removed. None changes what a file holds."""

    new_only: bool
    force: bool
    overwrite: bool
    require_success: bool
    orphans: str | None

    def __post_init__(self) -> None:
        if self.new_only and self.force:
            raise UsageError("--new-only keeps earlier outputs; --force redoes them. Pass one.")
        if self.orphans not in (None, *Orphans):
            raise UsageError(f"--orphans is {self.orphans!r}. Pass keep or delete.")
