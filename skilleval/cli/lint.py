"""`skilleval lint`: pre-flight on any folder tree."""

import argparse
import json
import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from skilleval.preflight.lint import LintReport, lint
from skilleval.preflight.report import Dependency, Preflight
from skilleval.project.errors import ExitCode, Finding
from skilleval.project.terminal import say

_WIDEST = 110


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a skill, or a folder of skills")
    parser.add_argument("--json", action="store_true", help="print the whole report as JSON")
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")


def run(arguments: argparse.Namespace) -> ExitCode:
    report = lint(arguments.paths)
    findings = [*(finding for skill in report.skills for finding in skill.findings), *report.findings]
    levels: Counter[str] = Counter(finding.level for finding in findings)
    if arguments.json:
        # Escaped to ASCII, which is safe on any terminal and in any locale.
        say(json.dumps(msgspec.to_builtins(report), indent=1))
    else:
        say("\n".join([*_describe_all(report), _summary(len(report.skills), levels)]))
    if any(skill.invalid for skill in report.skills):
        return ExitCode.INVALID
    return ExitCode.FAILED if levels["error"] or (arguments.strict and levels["warning"]) else ExitCode.PASSED


def _describe_all(report: LintReport) -> Iterator[str]:
    # In a pipe or a log, a message stays on one line for grep.
    width = min(shutil.get_terminal_size().columns, _WIDEST) if sys.stdout.isatty() else None
    for skill in report.skills:
        yield skill.path + (f"  [{', '.join(skill.flags)}]" if skill.flags else "")
        if not skill.invalid:
            yield from _facts(skill, in_full=len(report.skills) == 1)
        for finding in skill.findings:
            yield from _describe_finding(finding, width)
        yield ""
    if report.findings:
        yield "Suites that go to no skill"
        yield from (line for finding in report.findings for line in _describe_finding(finding, width))
        yield ""


def _facts(skill: Preflight, in_full: bool) -> Iterator[str]:
    counts = {"case": skill.cases, "assertion": skill.assertions, "trigger query": skill.trigger_queries}
    suite = ", ".join(_counted(count, noun) for noun, count in counts.items() if count) or "no cases"
    tokens = skill.tokens
    budget = (
        f"{tokens.always_loaded:,} always, {tokens.on_trigger:,} on trigger, {tokens.on_demand:,} on demand"
    )
    if not in_full:
        yield f"  {suite}; tokens: {budget}"
        return
    yield f"  type     {skill.skill_type}: {skill.type_reason}"
    yield f"  category {skill.category}: {skill.category_reason}"
    yield f"  tokens   {budget}"
    yield f"  suite    {suite}"
    if skill.dependencies:
        yield f"  uses     {', '.join(map(_describe_dependency, skill.dependencies))}"
    if skill.findings:
        yield ""


def _describe_dependency(need: Dependency) -> str:
    notes = [*(["required"] if need.required else []), *([] if need.present else ["missing"])]
    return f"{need.name} ({', '.join(notes)})" if notes else need.name


def _describe_finding(finding: Finding, width: int | None) -> list[str]:
    place = finding.file + (f":{finding.line}" if finding.line else "")
    start = f"  {finding.level:<8} "
    text = " ".join(f"{place}{': ' if place else ''}{finding.message} [{finding.rule}]".split())
    if width is None:
        return [start + text]
    return textwrap.wrap(
        text, max(width, 40), initial_indent=start, subsequent_indent=" " * len(start), break_on_hyphens=False
    )


def _summary(skills: int, levels: Counter[str]) -> str:
    errors, warnings = _counted(levels["error"], "error"), _counted(levels["warning"], "warning")
    return f"{_counted(skills, 'skill')}: {errors}, {warnings}, {levels['info']:,} info"


def _counted(count: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"
