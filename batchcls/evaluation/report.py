"""One self-contained HTML page on how good a model is."""

from html import escape

from batchcls.evaluation.outcomes import Outcomes
from batchcls.model.file import ModelFile


def render_report(file: ModelFile, outcomes: Outcomes, source: str) -> str:
    figures = "".join(f"<li>{name}: {value}" for name, value in outcomes.figures().items())
    return f"<!doctype html><h1>{file.stamp.model_id} on {escape(source)}</h1><ul>{figures}</ul>"
