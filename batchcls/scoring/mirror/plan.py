"""Deciding what a run will do, before it changes anything."""

from dataclasses import dataclass, field

from batchcls.errors import OutputError
from batchcls.options import spelt
from batchcls.scoring.mirror.orphans import OrphanPlan, judge_orphans
from batchcls.scoring.mirror.outputs import Task
from batchcls.scoring.mirror.paths import SUFFIX, Mirror
from batchcls.scoring.mirror.readiness import unfinished_folders
from batchcls.scoring.mirror.receipts import Receipt
from batchcls.scoring.mirror.survey import Survey, survey_output
from batchcls.scoring.options import RunOptions
from batchcls.scoring.recipe import Recipe
from batchcls.scoring.summary import FailedFile, PlannedStep, ScoreSummary
from batchcls.storage.folders import folder_of, with_folders_above
from batchcls.storage.publishing import LONGEST_NAME
from batchcls.tables.conditions import excluding_folder


@dataclass(frozen=True)
class Plan:
    mirror: Mirror
    survey: Survey
    orphans: OrphanPlan
    unfinished: dict[str, str]
    tasks: list[Task] = field(default_factory=list)
    skipped: dict[str, Receipt] = field(default_factory=dict)
    refused: list[FailedFile] = field(default_factory=list)
    incomplete: set[str] = field(default_factory=set)  # Folders with a file that is refused alone.


def make_plan(mirror: Mirror, recipe: Recipe, run: RunOptions) -> Plan:
    """Reads only listings and footers. Raises rather than plan anything that destroys data."""
    survey = survey_output(mirror, run.overwrite)
    unfinished = unfinished_folders(mirror.listing, run.require_success)
    orphans = judge_orphans(mirror, survey, unfinished, run)
    plan = Plan(mirror, survey, orphans, unfinished)
    for relative, source in mirror.sources.items():
        folder = folder_of(relative)
        if folder in unfinished:
            plan.refused.append(FailedFile(str(source.location), unfinished[folder]))
            continue
        if len(relative.rpartition("/")[2].encode()) > LONGEST_NAME and mirror.root.is_local:
            error = f"The name of {source.location} leaves no room for {SUFFIX}. Shorten it."
            plan.refused.append(FailedFile(str(source.location), error))
            plan.incomplete.add(folder)
            continue
        input_path = mirror.input_path(source.relative)
        receipt = survey.receipts.get(relative)
        if receipt is None:
            reason = "overwritten" if relative in survey.foreign else "new"
        elif not receipt.is_current(input_path, source):
            reason = "input changed"
        elif receipt.bad_rows > recipe.reading.max_bad_rows or not recipe.has_same_options(
            receipt.model_id, receipt.options
        ):
            reason = "options changed"
        elif receipt.model_id != recipe.classifier.model_id and not run.new_only:
            reason = "model changed"
        elif run.force:
            reason = "forced"
        else:
            plan.skipped[relative] = receipt
            continue
        output, generation = mirror.root / relative, orphans.generations[folder]
        plan.tasks.append(Task(source, input_path, output, relative, generation, reason))
    for folder in sorted(unfinished.keys() - with_folders_above(mirror.folders)):
        plan.refused.append(FailedFile(str(mirror.listing.root / folder), unfinished[folder]))
    _refuse_damage(plan, recipe.reading.where, run)
    return plan


def _refuse_damage(plan: Plan, where: tuple[str, ...], run: RunOptions) -> None:
    replaced = [task.relative for task in plan.tasks if task.reason != "new"]
    plan.mirror.protect_inputs([*replaced, *plan.orphans.delete])
    for task in () if run.overwrite else plan.tasks:
        earlier = plan.survey.receipts.get(task.relative)
        folder = excluding_folder(where, task.source.location.path)
        if folder and earlier and earlier.tally.rows:
            raise OutputError(
                f"{spelt('where')} takes no row of {folder}, and would empty {task.output}. To "
                f"score some partitions and keep the rest, pass {spelt('partitions')} or a glob in "
                f"its place; to empty the rest, pass {spelt('overwrite', True)}."
            )
    foreign = [relative for relative in replaced if relative in plan.survey.foreign]
    if foreign and not run.overwrite:
        others = f" (and so for {len(foreign) - 1:,} more)" if len(foreign) > 1 else ""
        raise OutputError(
            f"{plan.mirror.root / foreign[0]} exists without a receipt{others}. "
            f"Write elsewhere, or pass {spelt('overwrite', True)}."
        )


def summarize_plan(plan: Plan) -> ScoreSummary:
    root, sources = plan.mirror.root, plan.mirror.sources
    return ScoreSummary(
        plan=[
            *(PlannedStep("score", str(task.source.location), task.reason) for task in plan.tasks),
            *(
                PlannedStep("skip", str(sources[out].location), "up to date")
                for out in plan.skipped
            ),
            *(PlannedStep("fail", each.file, each.error) for each in plan.refused),
            *(PlannedStep("delete", str(root / out), "input gone") for out in plan.orphans.delete),
            *(PlannedStep("keep", str(root / out), "input gone") for out in plan.orphans.keep),
        ]
    )
