"""The gate's result for CI: JUnit XML, and Markdown for a pull request."""

from collections import Counter

from skilleval.evaluation.gate import WORST_FIRST, GateCheck, GateReport
from skilleval.reports.rendering import render

# GitHub refuses a comment of over 65,536 characters.
_MOST_SKILLS = 20
_MOST_DETAILS = 10


def gate_junit(report: GateReport) -> str:
    """A suite for each skill and a test for each check. What is incomplete is an error, not a failure."""
    named = [(skill.row.slug, skill.checks) for skill in report.skills]
    # CI reads an empty file as no report, and one with no error as a pass.
    if not any(skill.outcome == report.outcome for skill in report.skills):
        named.append(("gate", (GateCheck("gate", report.outcome, report.summary),)))
    suites = [(name, checks, Counter(check.outcome for check in checks)) for name, checks in named]
    totals = sum((counts for *_, counts in suites), Counter[str]())
    return render("gate.xml.j2", suites=suites, totals=totals)


def gate_markdown(report: GateReport) -> str:
    skills = sorted(report.skills, key=lambda skill: list(WORST_FIRST).index(skill.outcome))
    shown = skills[:_MOST_SKILLS]
    return render(
        "gate.md.j2", report=report, skills=shown, more=len(skills) - len(shown), most=_MOST_DETAILS
    )
