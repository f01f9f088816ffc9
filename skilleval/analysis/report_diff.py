"""What changed between two reports, check by check."""

from collections import defaultdict
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from skilleval.analysis.benchmark import Benchmark, Contrast
from skilleval.analysis.regressions import find_regressions
from skilleval.analysis.runs import OLD_SKILL, WITH_SKILL, RunResult
from skilleval.grading.saved_outputs import CheckReport
from skilleval.project.records import FORMAT

Change = Literal["regressed", "unconfirmed", "ungraded", "dropped", "improved", "added", "removed"]
"""`unconfirmed` fell from always to never, on too few repeats to be sure; `dropped` is within noise."""
Key = tuple[str, str, str]
"""Model, case and assertion."""
Tally = tuple[int, int]
"""Passed and graded."""


class CheckChange(Struct, frozen=True):
    change: Change
    model: str
    case: str
    text: str
    before: Tally | None
    after: Tally | None


class ReportDiff(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    shared: int
    """Checks that are in both reports."""
    compared: int
    """Those of them with a verdict in both."""
    changes: tuple[CheckChange, ...]
    overall: Contrast | None = None
    """For benchmarks: the pass rate with the skill, after minus before."""

    @property
    def regressed(self) -> bool:
        is_worse = self.overall is not None and self.overall.evidence == "hurts"
        return is_worse or any(each.change == "regressed" for each in self.changes)

    @property
    def undecided(self) -> bool:
        return not self.compared or any(each.change in ("unconfirmed", "ungraded") for each in self.changes)


def diff_checks(before: CheckReport, after: CheckReport) -> ReportDiff:
    """Saved outputs have no noise, so any check that passed and now fails is a regression."""
    old, new = (
        {
            ("", each.case, each.text): (int(each.passed is True), int(each.passed is not None))
            for each in report.checks
        }
        for report in (before, after)
    )
    return _diff(old, new, confirmed=set(old))


def diff_benchmarks(before: Benchmark, after: Benchmark) -> ReportDiff:
    """Compares the runs with the skill. Runs vary, so a drop counts only where chance does not explain it."""
    from skilleval.analysis.contrast import contrast

    old_runs = [replace(run, arm=OLD_SKILL) for run in before.runs if run.arm == WITH_SKILL]
    new_runs = [run for run in after.runs if run.arm == WITH_SKILL]
    old, new = _tallies(old_runs), _tallies(new_runs)
    # A run that never happened lists no assertions, and they must not look as if they were removed.
    failed = {(run.model, run.case) for run in new_runs if run.error}
    new = {key: (0, 0) for key in old if key[:2] in failed} | new
    runs = [_only(run, set(old) & set(new)) for run in (*old_runs, *new_runs)]
    confirmed = {(each.model, each.case, each.text) for each in find_regressions(runs, WITH_SKILL, OLD_SKILL)}
    return replace(_diff(old, new, confirmed), overall=contrast(runs, WITH_SKILL, OLD_SKILL))


def _only(run: RunResult, shared: set[Key]) -> RunResult:
    # Both sides have the skill here, so assertions that name it are fair.
    kept = [
        replace(each, in_delta=True)
        for each in run.expectations
        if (run.model, run.case, each.text) in shared
    ]
    return replace(run, expectations=tuple(kept))


def _tallies(runs: list[RunResult]) -> dict[Key, Tally]:
    verdicts = defaultdict(list)
    for run in runs:
        for each in run.expectations:
            verdicts[run.model, run.case, each.text].append(None if run.broken else each.passed)
    return {key: (passes.count(True), len(passes) - passes.count(None)) for key, passes in verdicts.items()}


def _diff(old: dict[Key, Tally], new: dict[Key, Tally], confirmed: set[Key]) -> ReportDiff:
    changes = [
        CheckChange(change, *key, old.get(key), new.get(key))
        for key in old | new
        if (change := _change(old.get(key), new.get(key), key in confirmed))
    ]
    shared = old.keys() & new.keys()
    compared = sum(bool(old[key][1] and new[key][1]) for key in shared)
    return ReportDiff(shared=len(shared), compared=compared, changes=tuple(changes))


def _change(before: Tally | None, after: Tally | None, is_confirmed: bool) -> Change | None:
    if after is None:
        return "removed"
    if before is None or (after[1] and not before[1]):
        return "added"
    if not after[1]:
        return "ungraded" if before[1] else None
    old_rate, new_rate = before[0] / before[1], after[0] / after[1]
    if new_rate >= old_rate:
        return "improved" if new_rate > old_rate else None
    if is_confirmed:
        return "regressed"
    return "unconfirmed" if (old_rate, new_rate) == (1, 0) else "dropped"
