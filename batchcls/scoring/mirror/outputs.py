"""Writing the labelled stream to its files, each invisible until it is committed with its receipt.

The calling thread reads and writes, one pool runs the model, and another uploads remote outputs.
Each stage holds a fixed number of chunks.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

from batchcls.errors import InputError
from batchcls.model.trust.tally import Tally
from batchcls.parallel import ordered_map
from batchcls.progress import report_progress
from batchcls.scoring.bad_rows import publish_bad_rows
from batchcls.scoring.drafts import Draft, committers
from batchcls.scoring.inputs import require_unchanged
from batchcls.scoring.mirror.receipts import Receipt
from batchcls.scoring.recipe import Recipe
from batchcls.scoring.stream import Boundary, End, Failure, Opener, Scored, Start, label_files
from batchcls.storage.listing import StoredFile
from batchcls.storage.location import Location
from batchcls.storage.publishing import publishing

Fate = Receipt | Failure
Written = tuple["Task", Tally, End | Failure]


@dataclass(frozen=True, slots=True)
class Task:
    """One file to score. `relative` is the output's path below the root."""

    source: StoredFile
    input_path: str
    output: Location
    relative: str
    generation: int
    reason: str


def score_files(
    tasks: Sequence[Task], open_file: Opener[StoredFile], recipe: Recipe
) -> dict[str, Fate]:
    """A bad input fails only its own file. Whatever is raised, no temporary file stays."""
    if not tasks:
        return {}
    writer = _Writer(tasks, recipe)
    with ExitStack() as stages:
        stages.callback(writer.discard_drafts)  # Runs last, when no thread is using them.
        pieces = label_files([task.source for task in tasks], open_file, recipe)
        written = writer.write(piece for _, piece in stages.enter_context(closing(pieces)))
        fates = ordered_map(writer.commit, written, committers(tasks[0].output))
        stages.enter_context(closing(fates))
        return {task.relative: fate for task, fate in zip(tasks, fates, strict=True)}


class _Writer:
    def __init__(self, tasks: Sequence[Task], recipe: Recipe) -> None:
        self._tasks, self._recipe = tasks, recipe
        self._drafts: dict[str, Draft] = {}

    def write(self, pieces: Iterable[Boundary | Scored]) -> Iterator[Written]:
        """Yield each file once all its rows are written, or it has failed."""
        done, tally = 0, Tally()
        for piece in pieces:
            task = self._tasks[done]
            if isinstance(piece, Start):
                self._drafts[task.relative] = Draft(task.output, piece.schema, publishing)
                row_count = piece.row_count
            elif isinstance(piece, Scored):
                self._drafts[task.relative].write(piece.rows)
                tally += piece.tally
                if len(self._tasks) == 1:
                    report_progress("Rows scored", tally.rows, row_count)
            else:
                yield task, tally, piece
                done, tally = done + 1, Tally()
            if len(self._tasks) > 1:
                report_progress("Files scored", done, len(self._tasks))

    def commit(self, written: Written) -> Fate:
        task, tally, end = written
        fate = end if isinstance(end, Failure) else self._commit_if_unchanged(task, tally, end)
        if draft := self._drafts.get(task.relative):
            draft.discard()
            del self._drafts[task.relative]
        return fate

    def discard_drafts(self) -> None:
        for draft in self._drafts.values():
            draft.discard()

    def _commit_if_unchanged(self, task: Task, tally: Tally, end: End) -> Fate:
        try:
            require_unchanged(task.source)
        except InputError as error:
            return Failure.of(error)
        receipt = Receipt(
            input=task.input_path,
            input_size=task.source.size,
            input_version=task.source.version,
            input_revision=task.source.revision,
            output=task.output.name,
            model_id=self._recipe.classifier.model_id,
            options=self._recipe.options,
            generation=task.generation,
            empty_rows=end.empty_rows,
            filtered_rows=end.filtered_rows,
            bad_rows=len(end.bad_rows),
            tally=tally,
            baseline=replace(self._recipe.classifier.baseline, labels={}),
        )
        # First: no rerun comes back to a file with a receipt.
        publish_bad_rows(task.output, end.bad_rows)
        self._drafts[task.relative].commit(receipt.to_footer())
        return receipt
