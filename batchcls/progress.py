"""Progress travels as log records, so that only the command line decides how it looks."""

import logging
from typing import NamedTuple

log = logging.getLogger(__name__)


class Step(NamedTuple):
    task: str
    done: int
    total: int | None


def report_progress(task: str, done: int, total: int | None = None) -> None:
    """Say how far `task` has come. Cheap enough to call for every batch."""
    count = f"{done:,}" if total is None else f"{done:,} of {total:,}"
    log.info("%s: %s", task, count, extra={"step": Step(task, done, total)})
