"""What earlier runs, and other people, have left in the output."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from batchcls.errors import OutputError
from batchcls.scoring.bad_rows import bad_rows_file
from batchcls.scoring.mirror.paths import SUFFIX, Mirror
from batchcls.scoring.mirror.receipts import Receipt, read_receipt
from batchcls.storage.commits import SUCCESS
from batchcls.storage.folders import (
    Entry,
    folder_of,
    list_folder,
    look_up,
    map_requests,
    walk,
    without_aliases,
)
from batchcls.storage.location import Location
from batchcls.storage.publishing import is_temporary, output_errors, temporaries_of
from batchcls.stored import LaterVersion
from batchcls.tables.formats.extensions import format_of

FILES_SAMPLED = 4


@dataclass
class Survey:
    """Paths are relative to the output's root, and only from the part that this run covers."""

    receipts: dict[str, Receipt] = field(default_factory=dict)
    written_ns: dict[str, int] = field(default_factory=dict)
    foreign: set[str] = field(default_factory=set)
    marked_folders: set[str] = field(default_factory=set)
    leftovers: list[str] = field(default_factory=list)


def survey_output(mirror: Mirror, overwrite: bool) -> Survey:
    """With `overwrite`, what a later release wrote counts as someone else's."""
    survey, candidates = Survey(), []
    with output_errors(mirror.root, "list"):
        entries = _entries(mirror)
        if mirror.single_file:
            survey.leftovers += _leftovers_beside(mirror.single_file)
    for entry in entries:
        if entry.relative in mirror.sources or _is_parquet(entry):
            candidates.append(entry)
        elif entry.name == SUCCESS:
            survey.marked_folders.add(folder_of(entry.relative))
        elif is_temporary(entry.name):
            survey.leftovers.append(entry.relative)

    # Deleting what a link such as `latest` shows would delete the output itself.
    plainest = set(without_aliases(mirror.root, candidates))
    candidates = [
        each for each in candidates if each in plainest or each.relative in mirror.sources
    ]

    def receipt_of(entry: Entry) -> Receipt | None:
        output = mirror.root / entry.relative
        try:
            with output_errors(output, "read"):
                return None if entry.is_folder else read_receipt(output)
        except LaterVersion as error:
            if overwrite:
                return None
            raise OutputError(f"{output} {error}") from None

    receipts = map_requests(mirror.root, receipt_of, candidates)
    for entry, receipt in zip(candidates, receipts, strict=True):
        if receipt:
            survey.receipts[entry.relative] = receipt
            survey.written_ns[entry.relative] = entry.modified_ns
        else:
            survey.foreign.add(entry.relative)
    return survey


def is_mirror(folder: Location) -> bool:
    """Whether a sample of its Parquet files are all outputs, of inputs that lie elsewhere."""
    names = (
        e.name for e in list_folder(folder) if not (e.is_folder or e.is_hidden or _is_parquet(e))
    )
    if any(format_of(name) or name.startswith("part-") for name in names):
        return False
    files = list(islice(parquet_files(folder), FILES_SAMPLED))
    with suppress(LaterVersion):
        receipts = [read_receipt(folder / file) for file in files]
        inside = f"{folder.canonical()}/"
        return bool(files) and all(r and not r.input.startswith(inside) for r in receipts)
    return False


def parquet_files(
    root: Location, enter: Callable[[str], bool] = lambda _: True, folder: str = ""
) -> Iterator[str]:
    """From the last name to the first, listing no more folders than the caller's need takes."""
    entries = sorted(list_folder(root, folder), reverse=True)
    yield from (e.relative for e in entries if _is_parquet(e) and not e.is_linked)
    for entry in entries:
        if entry.is_folder and not (entry.is_hidden or entry.is_linked) and enter(entry.relative):
            yield from parquet_files(root, enter, entry.relative)


def _is_parquet(entry: Entry) -> bool:
    return entry.relative.endswith(SUFFIX) and not entry.is_hidden and not entry.is_folder


def _entries(mirror: Mirror) -> list[Entry]:
    listing, root = mirror.listing, mirror.root
    if mirror.single_file is None:
        return list(walk(root, listing.prefixes, lambda folder: folder not in listing.left_out))
    existing = look_up(root, mirror.single_file.name)
    return [existing] if existing else []


def _leftovers_beside(file: Location) -> list[str]:
    """A lone object's neighbours may be millions, and are not worth listing for a rare leftover."""
    return [*temporaries_of(file), *temporaries_of(bad_rows_file(file))] if file.is_local else []
