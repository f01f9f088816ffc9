"""`skilleval check`: grade saved outputs, with no model."""

import argparse
import json
import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import msgspec

from skilleval.grading.saved_outputs import CheckReport, grade_samples
from skilleval.project.errors import ExitCode, UserError
from skilleval.project.paths import enclosing_project
from skilleval.project.terminal import say, warn
from skilleval.skills.entry import SkillEntry
from skilleval.skills.skill import Skill
from skilleval.suites.formats.listing import FoundSkills, listing_under, project_listing
from skilleval.suites.reader import read_entry
from skilleval.suites.suite import Suite

_MARKS = {True: "pass", False: "FAIL", None: "skip"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("skill", type=Path, metavar="SKILL_DIR", help="the folder that holds SKILL.md")
    parser.add_argument(
        "--samples",
        type=Path,
        metavar="DIR",
        help="the folder of <case-id>.md (default: SKILL_DIR/evals/samples)",
    )
    parser.add_argument(
        "--json", action="store_true", help="print the report for `skilleval diff`, as a redirected run does"
    )


def run(arguments: argparse.Namespace) -> ExitCode:
    folder: Path = arguments.skill.parent if arguments.skill.is_file() else arguments.skill
    for path in filter(None, (folder, arguments.samples)):
        if not path.is_dir():
            raise UserError(f"{path}: no such folder")
    skill, suite = _read(folder)
    for finding in suite.findings:
        if finding.level != "info":
            warn(f"{finding.level}: {finding.file}{': ' if finding.file else ''}{finding.message}")
    if not suite.written_cases:
        raise UserError(f"{folder}: no cases to check; write them in evals/evals.json")
    report = grade_samples(skill.name, suite, arguments.samples or folder / "evals" / "samples")
    as_json = arguments.json or not sys.stdout.isatty()
    if as_json:
        say(json.dumps(msgspec.to_builtins(report), indent=1))
    if not arguments.json:
        (warn if as_json else say)("\n".join(_describe(report)))
    if report.summary.failed:
        return ExitCode.FAILED
    return ExitCode.INCOMPLETE if suite.skipped or not report.summary.total else ExitCode.PASSED


def _read(folder: Path) -> tuple[Skill, Suite]:
    """With the cases that a build would use, wherever in its repository they lie."""
    project, folder = enclosing_project(folder), folder.resolve()
    if project and (entry := _entry_at(folder, project_listing(project))):
        return read_entry(entry, project)
    return read_entry(_entry_at(folder, listing_under(folder)) or SkillEntry(folder.name, folder, ""))


def _entry_at(folder: Path, listing: FoundSkills) -> SkillEntry | None:
    found = (entry for entry in listing.entries if entry.folder.resolve() == folder)
    return min(found, key=lambda entry: len(entry.members), default=None)


def _describe(report: CheckReport) -> Iterator[str]:
    for case, checks in groupby(report.checks, lambda check: check.case):
        yield f"case {case}"
        for check in checks:
            yield f"  {_MARKS[check.passed]}  {' '.join(check.text.split())}"
            if not check.passed:
                yield f"        {' '.join(check.evidence.split())}"
    summary = report.summary
    yield f"{summary.passed} passed, {summary.failed} failed, {summary.ungraded} not graded"
