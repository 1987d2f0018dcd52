"""One self-contained HTML page on how good a model is."""

from batchcls.evaluation.report.page import render_report

__all__ = ["render_report"]
