"""Which output each input gets."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from batchcls.errors import OutputError, UsageError
from batchcls.storage.folders import folder_of, join, with_folders_above
from batchcls.storage.listing import Listing, StoredFile
from batchcls.storage.location import Location
from batchcls.storage.publishing import output_errors
from batchcls.tables.formats.extensions import output_stem

SUFFIX = ".parquet"
MISLEADING_SUFFIXES = (".tsv", ".txt", ".json", ".ndjson", ".gz", ".zst", ".xls")


@dataclass(frozen=True)
class Mirror:
    """`sources` has each input under the path of its output, relative to `root`."""

    listing: Listing
    root: Location
    sources: dict[str, StoredFile]

    @property
    def single_file(self) -> Location | None:
        """The output, if the input is one file and not a folder or a glob."""
        return self.root / next(iter(self.sources)) if self.listing.is_single_file else None

    @cached_property
    def folders(self) -> set[str]:
        """The partitions: the folders that hold inputs directly."""
        return {folder_of(output) for output in self.sources}

    @cached_property
    def input_root(self) -> str:
        return self.listing.root.canonical().removesuffix("/")

    def input_path(self, relative: str) -> str:
        """An input, or its folder, as receipts name it."""
        return f"{self.input_root}/{relative}" if relative else self.input_root

    def protect_inputs(self, outputs: Iterable[str]) -> None:
        """Raise if one of `outputs`, about to be replaced or deleted, is an input behind a link."""
        doomed = {(self.root / output).canonical() for output in outputs}
        for source in self.sources.values() if doomed else ():
            if source.location.canonical() in doomed:
                raise UsageError(f"{source.location} is both input and output. Write elsewhere.")


def mirror_into(listing: Listing, target: Location, *, is_folder: bool) -> Mirror:
    """`is_folder` says that `target` was spelt as one, with a slash at the end."""
    with output_errors(target):
        kind = target.kind()
    if kind == "file" and target.is_local and not Path(target.path).is_file():
        raise UsageError(f"{target} is a device or a pipe. Write to a file or a folder.")
    if listing.is_single_file and kind != "folder" and not is_folder:
        if target.name.lower().endswith(MISLEADING_SUFFIXES):
            raise UsageError(
                f"{target} would hold Parquet. End its name with {SUFFIX}, .csv, .jsonl or .xlsx."
            )
        return Mirror(listing, target.parent, {target.name: listing.files[0]})
    if kind == "file":
        raise OutputError(f"{target} is a file, but this input needs a folder. Write elsewhere.")
    if not listing.is_single_file:
        _refuse_nesting(listing, target)
    return Mirror(listing, target, _name_outputs(listing.files))


def _refuse_nesting(listing: Listing, target: Location) -> None:
    inputs, outputs = PurePosixPath(listing.root.canonical()), PurePosixPath(target.canonical())
    if inputs.is_relative_to(outputs) or listing.would_hold(target, is_folder=True):
        raise UsageError(
            f"The input {listing.root} and the output {target} lie inside one another, "
            "so outputs would be read as inputs. Put them side by side."
        )


def _name_outputs(files: list[StoredFile]) -> dict[str, StoredFile]:
    sources: dict[str, StoredFile] = {}
    folders = with_folders_above(folder_of(file.relative) for file in files)
    for file in files:
        output = join(folder_of(file.relative), output_stem(file.location.name) + SUFFIX)
        if output in sources or output in folders:
            rival = sources[output].location if output in sources else "a folder beside it"
            raise OutputError(
                f"{file.location} and {rival} would share the output name {output}. "
                "Rename one, or select the other with a glob."
            )
        sources[output] = file
    return sources
