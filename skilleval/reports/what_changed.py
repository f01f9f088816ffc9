"""This iteration beside the one before: the skill's diff, and the old and new output of each case."""

from collections.abc import Iterator
from difflib import unified_diff
from pathlib import Path

from msgspec import Struct

from skilleval.analysis.benchmark import Benchmark, Change
from skilleval.analysis.runs import WITH_SKILL, RunResult
from skilleval.project.files import File
from skilleval.project.paths import Workspace
from skilleval.project.records import read_optional
from skilleval.reports.case_views import CaseView, RunView
from skilleval.reports.formatting import excerpt
from skilleval.reports.inputs import ReportInputs
from skilleval.reports.outputs.attachments import Attachments
from skilleval.reports.outputs.run_output import Output, show_output

LONGEST_DIFF = 100_000
MOST_OUTPUT_PAIRS = 30
_SNAPSHOT = "skill-snapshot"
_MOST_COMPARED_LINES = 5_000


class OutputPair(Struct, frozen=True):
    case: CaseView
    old: RunResult
    old_output: Output | None
    new: RunView
    differing: list[str]
    """The assertions that one of the two passed and the other failed."""


class WhatChanged(Struct, frozen=True):
    diffs: dict[str, list[str]]
    """By file of the skill."""
    pairs: list[OutputPair]
    pairs_cut: int


def what_changed(inputs: ReportInputs, cases: list[CaseView], attachments: Attachments) -> WhatChanged | None:
    if (change := inputs.benchmark.change) is None:
        return None
    folder = inputs.iteration_folder
    old_folder = Workspace(folder.parent).iteration(change.iteration)
    before = read_optional(old_folder / "benchmark.json", Benchmark)
    found = [(case, *pair) for case in cases if before and (pair := _clearest_pair(case, before, change))]
    broken = {each.case for each in change.broken}
    found.sort(key=lambda each: (not _differing(each[1], each[2].result), each[0].result.id not in broken))
    pairs = [
        OutputPair(case, old, show_output(old_folder, old, attachments), new, _differing(old, new.result))
        for case, old, new in found[:MOST_OUTPUT_PAIRS]
    ]
    diffs = dict(_skill_diffs(old_folder / _SNAPSHOT, folder / _SNAPSHOT))
    return WhatChanged(diffs, pairs, len(found) - len(pairs))


def diff_lines(before: str, after: str, limit: int) -> list[str]:
    old, new = before.splitlines(), after.splitlines()
    if max(len(old), len(new)) > _MOST_COMPARED_LINES:
        return [f"It has over {_MOST_COMPARED_LINES:,} lines, and is not compared here."]
    # The first two lines would name the file.
    return excerpt("\n".join(list(unified_diff(old, new, lineterm=""))[2:]), limit).splitlines()


def _clearest_pair(case: CaseView, before: Benchmark, change: Change) -> tuple[RunResult, RunView] | None:
    """Of the runs with the skill on one model, the two that best show what was fixed and broken."""
    wanted = {each.text: (False, True) for each in change.fixed if each.case == case.result.id}
    wanted |= {each.text: (True, False) for each in change.broken if each.case == case.result.id}

    def clarity(pair: tuple[RunResult, RunView]) -> int:
        return sum(wanted.get(text) == moved for text, moved in _moves(pair[0], pair[1].result).items())

    pairs = [
        (old, new)
        for old in before.runs
        if (old.case, old.arm) == (case.result.id, WITH_SKILL) and old.output_hash
        for new in case.runs.get(old.model, {}).get(WITH_SKILL, ())
        if new.output and new.result.output_hash != old.output_hash
    ]
    return max(pairs, key=clarity, default=None)


def _moves(old: RunResult, new: RunResult) -> dict[str, tuple[bool | None, bool | None]]:
    then = {verdict.text: verdict.passed for verdict in old.expectations}
    return {verdict.text: (then.get(verdict.text), verdict.passed) for verdict in new.expectations}


def _differing(old: RunResult, new: RunResult) -> list[str]:
    return [text for text, moved in _moves(old, new).items() if set(moved) == {True, False}]


def _skill_diffs(old: Path, new: Path) -> Iterator[tuple[str, list[str]]]:
    if not (old.is_dir() and new.is_dir()):
        return
    paths = {path.relative_to(root) for root in (old, new) for path in root.rglob("*") if path.is_file()}
    changed = [path for path in sorted(paths) if _content(old / path) != _content(new / path)]
    for path in changed:
        before, after = (File("", _content(root / path) or b"").text for root in (old, new))
        if before is None or after is None:
            yield path.as_posix(), ["It is not text."]
        else:
            yield path.as_posix(), diff_lines(before, after, LONGEST_DIFF // len(changed))


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
