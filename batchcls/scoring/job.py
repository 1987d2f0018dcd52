"""The scoring job, from paths to a summary."""

import os
import time
from contextlib import AbstractContextManager
from dataclasses import asdict, replace
from typing import Any

from batchcls.errors import OutputError, UsageError
from batchcls.model.classifier import Classifier
from batchcls.model.options import ColumnOptions, LabelOptions
from batchcls.options import refuse_unknown
from batchcls.scoring.handout import hand_out_files, hand_out_snapshot
from batchcls.scoring.lakehouse.job import score_table
from batchcls.scoring.mirror.paths import MISLEADING_SUFFIXES, SUFFIX, Mirror, mirror_into
from batchcls.scoring.mirror.plan import make_plan, summarize_plan
from batchcls.scoring.mirror.run import execute, summarize_result
from batchcls.scoring.options import RunOptions
from batchcls.scoring.recipe import Recipe
from batchcls.scoring.summary import ScoreSummary, raise_or_warn
from batchcls.storage.lakehouse import is_iceberg_name
from batchcls.storage.listing import find_files
from batchcls.storage.location import Location
from batchcls.storage.locks import locking_file, locking_folders
from batchcls.storage.publishing import output_errors
from batchcls.tables.handout import is_handout
from batchcls.tables.lakehouse.open import has_delta_log, is_table, open_snapshot
from batchcls.tables.options import ReadOptions


def score(
    source: str | os.PathLike[str],
    target: str | os.PathLike[str],
    *,
    model: Classifier | str | os.PathLike[str] | None = None,
    threads: int | None = None,
    **options: Any,
) -> ScoreSummary:
    """Label every row of a file, folder, glob or table, as `batchcls score` does.

    The `options` are the command's flags. Safe to kill and to rerun. If some files fail, the rest
    are scored before FilesFailedError is raised; it and DriftError carry the summary.
    """
    started = time.monotonic()
    refuse_unknown(options, ColumnOptions, LabelOptions, ReadOptions, RunOptions)
    columns, labelling = ColumnOptions.among(options), LabelOptions.among(options)
    reading, run = ReadOptions.among(options), RunOptions.among(options)
    classifier = Classifier.of(model, threads)
    threshold = classifier.threshold(labelling)
    summary = _score(source, target, Recipe(classifier, columns, labelling, reading), run)
    summary = replace(
        summary,
        teacher_share=classifier.teacher_share(labelling),
        model_id=classifier.model_id,
        seconds=round(time.monotonic() - started, 3),
        **(asdict(threshold) if threshold else {}),
    )
    raise_or_warn(summary)
    return summary


def _score(
    source: str | os.PathLike[str], target: str | os.PathLike[str], recipe: Recipe, run: RunOptions
) -> ScoreSummary:
    from_table = is_table(source)
    if is_iceberg_name(target):
        if not from_table:
            raise UsageError("Only an Iceberg table can be scored into one. Write to a folder.")
        return score_table(source, target, recipe, run)
    output, is_folder = Location.of(target), os.fspath(target).endswith("/")
    has_suffix = output.name.lower().endswith((SUFFIX, *MISLEADING_SUFFIXES))
    is_named_as_file = is_handout(output.name) or (from_table and has_suffix)
    with output_errors(output):
        is_one_file = is_named_as_file and not is_folder and output.kind() != "folder"
    if from_table and not is_one_file:
        return score_table(source, target, recipe, run)
    if from_table:
        return hand_out_snapshot(open_snapshot(source), output, recipe, run)
    listing = find_files(source, run.partitions)
    if is_one_file:
        return hand_out_files(listing, output, recipe, run)
    if has_delta_log(output):
        raise OutputError(
            f"{output} is a Delta table, which would not show these files, and its vacuum would "
            "delete them. Write elsewhere, or score a Delta table into it."
        )
    return _score_mirror(mirror_into(listing, output, is_folder=is_folder), recipe, run)


def _score_mirror(mirror: Mirror, recipe: Recipe, run: RunOptions) -> ScoreSummary:
    if run.dry_run:
        return summarize_plan(make_plan(mirror, recipe, run))
    with _locking(mirror):
        plan = make_plan(mirror, recipe, run)
        return summarize_result(plan, execute(plan, recipe, run.fail_on_drift))


def _locking(mirror: Mirror) -> AbstractContextManager[None]:
    if mirror.single_file:
        return locking_file(mirror.single_file)
    return locking_folders(mirror.root / prefix for prefix in mirror.listing.prefixes)
