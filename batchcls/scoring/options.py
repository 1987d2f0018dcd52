"""What a caller can ask of the scoring job."""

import os
from dataclasses import dataclass
from enum import StrEnum

from batchcls.errors import UsageError
from batchcls.model.options import TRUST
from batchcls.options import SWITCH, Options, Values, one_of, option, several, spelt

RERUNS = "Partitions and reruns"


class Orphans(StrEnum):
    """What becomes of outputs whose input has vanished."""

    KEEP = "keep"
    DELETE = "delete"
    REPLACE = "replace"


@dataclass(frozen=True, kw_only=True)
class RunOptions(Options):
    """These choose which files are written, marked and removed. None changes what a file holds."""

    partitions: tuple[str, ...] = option(
        several(Values("a folder's name", "PATH", str, os.fspath)),
        "Only this partition of IN: dt=2027-01-01. Repeatable.",
        RERUNS,
        (),
    )
    require_success: bool = option(
        SWITCH, "Fail input partitions without a _SUCCESS.", RERUNS, False
    )
    new_only: bool = option(SWITCH, "Keep what earlier models scored.", RERUNS, False)
    force: bool = option(SWITCH, "Score files that are up to date too.", RERUNS, False)
    orphans: Orphans | None = option(
        one_of(Orphans),
        "For outputs whose input is gone: keep, delete, or replace in rewritten partitions.",
        RERUNS,
    )
    overwrite: bool = option(
        SWITCH, "Replace a file or table that batchcls did not write.", RERUNS, False
    )
    dry_run: bool = option(SWITCH, "Show the plan; change nothing.", RERUNS, False)
    fail_on_drift: bool = option(
        SWITCH, "On a drift alarm, exit 3 and withhold _SUCCESS or the commit.", TRUST, False
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.new_only and self.force:
            raise UsageError(
                f"{spelt('new_only', True)} keeps earlier outputs; {spelt('force', True)} redoes "
                "them. Pass one."
            )
