"""The gate's result for CI: JUnit XML, and Markdown for a pull request."""

import re
from collections import Counter

from markupsafe import Markup

from skilleval.evaluation.gate import WORST_FIRST, GateCheck, GateReport
from skilleval.project.terminal import visible
from skilleval.reports.escaping import markdown_text
from skilleval.reports.rendering import render

# GitHub refuses a comment of over 65,536 characters.
_MOST_SKILLS = 20
_MOST_DETAILS = 10
# What GitHub or GitLab would turn into a mention, a reference or a link. No backslash stops them.
_LIVE_WORD = re.compile(r"(?<!\S)(\S*?(?:@\w|[#!]\d|\bGH-\d|://|\bwww\.|\bmailto:)\S*)", re.IGNORECASE)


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
    more = len(skills) - len(shown)
    return render("gate.md.j2", report=report, skills=shown, more=more, most=_MOST_DETAILS, inert=_inert)


def _inert(text: str) -> Markup:
    """For a pull request, where only code is left as it is."""
    parts = _LIVE_WORD.split(text)
    shown = (_code(part) if number % 2 else markdown_text(part) for number, part in enumerate(parts))
    return Markup(" ".join(filter(None, shown)))


def _code(word: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", word)), default=0) + 1)
    return f"{fence} {visible(word)} {fence}" if len(fence) > 1 else f"`{visible(word)}`"
