"""A trigger report as the table that authors otherwise fill in by hand."""

from skilleval.analysis.trigger_report import TriggerReport
from skilleval.reports.rendering import render


def activation_matrix(report: TriggerReport) -> str:
    return render("activation-matrix.md.j2", report=report)
