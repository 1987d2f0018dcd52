"""Each command's result for a person: the main figure first, and then what to do next."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import batchcls

Lines = Iterator[str]

SHOWN = 5
INCOMPLETE = "without a text or a label"
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f]")  # A label must not steer the terminal.


def printable(lines: Lines) -> str:
    return "\n".join(_CONTROLS.sub(" ", line) for line in lines)


def trained(done: batchcls.TrainSummary) -> Lines:
    yield f"{_figures(done)}, on {done.rows_validation:,} validation rows."
    yield f"Trained on {done.rows:,} rows, {len(done.labels):,} labels, in {done.seconds:.0f} s."
    yield from _left_out(done, rows_skipped=INCOMPLETE)
    if done.teacher:
        yield f"The teacher {'helps' if done.teacher.helps else 'is of no help, and is not used'}."
    yield f"Model:  {done.file}"
    yield f"Report: {done.report}"
    model = f"--model {shlex.quote(done.file)}"
    yield f'Next: `batchcls predict "a text" {model}`, or `batchcls score IN OUT` with it.'


def exported(done: batchcls.ExportSummary) -> Lines:
    yield f"Wrote {done.file}: model {done.model_id}, {done.precision}, {done.bytes / 1e6:.1f} MB."
    yield f"It agrees with TensorFlow on {done.agreement:.1%} of {done.rows_compared:,} hard rows."
    yield "Next: copy it to where you score, and pass it as --model."


def scored(done: batchcls.ScoreSummary) -> Lines:
    if done.plan is not None:
        yield from (f"{step.action:6} {step.file}  ({step.reason})" for step in done.plan)
        yield "Nothing was changed. Next: run it without --dry-run."
        return
    labelled = done.rows - done.rows_unlabelled
    if done.files_skipped and not (done.files_scored or done.output_snapshot):
        yield f"Nothing new: {done.rows_skipped:,} rows are labelled already."
    else:
        yield f"Labelled {labelled:,} of {done.rows:,} rows, in {done.seconds:.1f} s."
    if done.labels:
        yield "Labels: " + _some({name: f"{n:,}" for name, n in _largest(done.labels).items()})
    if done.min_confidence:
        yield f"Rows below a confidence of {done.min_confidence:.3f} have no label."
    if done.rows_to_teacher:
        yield f"The teacher saw {done.rows_to_teacher:,} rows."
    yield from _left_out(done, rows_empty="as empty")
    files = done.files_scored, done.files_skipped, done.files_failed
    yield "Files: {:,} scored, {:,} up to date, {:,} failed.".format(*files)
    yield from (f"  {failure.error}" for failure in done.failures[1 : SHOWN + 1])
    if done.output_snapshot:
        yield f"Committed version {done.output_snapshot}, from {done.source_snapshot} of the input."
        if done.orphans_deleted:
            yield f"Removed the rows of {done.orphans_deleted:,} files that have left the input."
    elif done.orphans_deleted or done.orphans_kept:
        yield f"Orphaned outputs: {done.orphans_deleted:,} deleted, {done.orphans_kept:,} kept."
    if done.failures:
        yield "Next: mend what failed, and run it again. It skips what is done."
    elif any(drift.alarms for drift in done.drift):
        yield "Next: these rows have drifted, so label some: `batchcls pick IN more.csv --model M`."
    else:
        yield "Next: the labels are in the output's `prediction` column, after any --prefix."


def evaluated(done: batchcls.EvaluationSummary) -> Lines:
    yield f"{_figures(done)}, on {done.rows:,} rows."
    if done.rows_unlabelled and done.precision_of_labelled is not None:
        right = f"{done.precision_of_labelled:.1%}"
        yield f"{done.rows_unlabelled:,} got no label; {right} of the others are right."
    yield from _left_out(done, rows_skipped=INCOMPLETE)
    weakest = sorted((c.f1, name) for name, c in done.classes.items() if c.support)[:SHOWN]
    yield "Lowest F1: " + _some({name: f"{f1:.0%}" for f1, name in weakest})
    yield (
        f"Next: open {done.report}."
        if done.report
        else "Next: see its mistakes with --report FILE.html."
    )


def inspected(model: batchcls.Description) -> Lines:
    figures = "Accuracy {accuracy:.1%}, macro-F1 {macro_f1:.1%}".format_map(model.validation)
    yield f"{figures}, on {model.rows_validation:,} validation rows."
    yield f"Model {model.model_id}: {model.file}, {model.precision}, {model.bytes / 1e6:.1f} MB."
    yield f"Trained on {model.rows:,} rows. Labels: " + _some(dict.fromkeys(model.labels, ""))
    if model.teacher and model.shares:
        yield f"Teacher: {model.teacher.name}, at a share of {model.teacher_share}."
    for each in model.shares:
        yield f"  share {each.share:<4}  {each.accuracy:.1%}  {each.rows_per_second:,} rows/s"
    yield "Next: --json shows its settings too."


def predicted(row: Any) -> Lines:
    if row.confidence is None:
        yield "No label: the model knows no word of this text."
        return
    chosen = row.prediction if isinstance(row.prediction, list) else [row.prediction]
    shown = "No label" if row.prediction in (None, []) else ", ".join(map(str, chosen))
    others = {e["label"]: f"{e['probability']:.0%}" for e in row.top_k if e["label"] not in chosen}
    yield f"{shown} {row.confidence:.0%}" + (
        f"   then {_some(others, len(others))}" if others else ""
    )
    if row.explanation:
        yield "  because of: " + "; ".join(f'"{phrase}"' for phrase in row.explanation)


def reviewed(done: batchcls.ReviewSummary) -> Lines:
    yield f"{done.rows_suspect:,} of {done.rows:,} labels are probably wrong."
    yield from _left_out(done, rows_skipped=INCOMPLETE)
    yield f"Next: correct them from the top of {done.file}, and train on that file."


def picked(done: batchcls.PickSummary) -> Lines:
    yield f"Picked {done.rows:,} of {done.rows_read:,} rows."
    yield from _left_out(done, rows_unknown="without a known word")
    yield f"Next: fill in the labels in {done.file}, and train on it with the rows that you have."


def promoted(done: batchcls.PromotionSummary) -> Lines:
    figure = f"Macro-F1 {done.candidate_macro_f1:.1%} on {done.rows:,} rows"
    if done.difference is None or done.difference_margin is None:
        yield f"{figure}. There was no model to compare it with."
    else:
        chance = (
            ", which may be chance" if 0 < abs(done.difference) < done.difference_margin else ""
        )
        gap = f"{100 * done.difference:+.1f} ± {100 * done.difference_margin:.1f} points"
        yield f"{figure}: {gap} on {done.previous_id}{chance}."
        yield f"{done.rows_changed:,} rows change label."
    for heading, classes in (("Gained", done.classes_gained), ("Lost", done.classes_lost)):
        if classes:
            yield f"{heading}: " + _some({name: f"{100 * c:+.1f}" for name, c in classes.items()})
    if done.promoted:
        yield f"Promoted {done.model_id}. Next: `batchcls roll-back` undoes this."
    elif done.passes:
        yield "It would be promoted. Next: run it without --dry-run, on an .onnx file as CURRENT."
    else:
        yield "It is worse, so it is not promoted. Next: check its labels with `batchcls review`."


def rolled_back(done: Any) -> Lines:
    yield f"Model {done.model_id} is in use again."
    yield "Next: correct the training rows or pause retraining, or the other model will return."


def _figures(done: batchcls.TrainSummary | batchcls.EvaluationSummary) -> str:
    accuracy = f"{done.accuracy:.1%} ± {100 * (done.accuracy_margin or 0):.1f}"
    if done.micro_f1 is None:
        return f"Accuracy {accuracy}, macro-F1 {done.macro_f1:.1%}"
    return (
        f"Micro-F1 {done.micro_f1:.1%}, macro-F1 {done.macro_f1:.1%}, whole list right {accuracy}"
    )


def _left_out(done: Any, **own_reasons: str) -> Lines:
    reasons = own_reasons | {"rows_filtered": "by --where", "rows_bad": "as malformed"}
    counts = [
        f"{getattr(done, name):,} {why}" for name, why in reasons.items() if getattr(done, name)
    ]
    if counts:
        yield f"Left out: {', '.join(counts)}."


def _largest(counts: Mapping[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: -item[1]))


def _some(values: Mapping[Any, str], most: int = SHOWN) -> str:
    shown = [f"{str(name)[:40]} {value}".strip() for name, value in list(values.items())[:most]]
    return ", ".join(shown) + (f", and {len(values) - most:,} more" if len(values) > most else "")
