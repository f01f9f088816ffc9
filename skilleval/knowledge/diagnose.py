"""Why a skill scores as it does, from its flags and its runs."""

from collections.abc import Iterator, Sequence

from skilleval.analysis.benchmark import Row
from skilleval.analysis.improvement import Cause, Diagnosis
from skilleval.analysis.runs import WITH_SKILL, WITHOUT_SKILL, Expectation, RunResult

MIN_TRIGGER_ACCURACY = 0.8
_HEAVY_RATIO = 1.5
_STRONG_BASELINE = 0.7
_NOTABLE_FAILURES = 0.1
_FORM_CHECKS = ("section", "expression", "regex", "json_schema", "valid_")
_FLAGGED: dict[Cause, str] = {
    "phantom-tooling": "it cites scripts that it does not ship",
    "library-as-skill": "its body is mostly source code",
    "reference-manual": "its body is mostly reference material",
}


def diagnose(row: Row, runs: Sequence[RunResult]) -> tuple[Diagnosis, ...]:
    """The most specific cause first."""
    return (*_from_row(row), *_from_verdicts(_verdicts(runs, WITH_SKILL), _verdicts(runs, WITHOUT_SKILL)))


def _from_row(row: Row) -> Iterator[Diagnosis]:
    if row.trigger_accuracy is not None and row.trigger_accuracy < MIN_TRIGGER_ACCURACY:
        yield Diagnosis("bad-trigger", f"it loads rightly for {row.trigger_accuracy:.0%} of the queries")
    yield from (Diagnosis(flag, evidence) for flag, evidence in _FLAGGED.items() if flag in row.flags)
    if (row.token_ratio or 0) > _HEAVY_RATIO:
        yield Diagnosis("too-heavy", f"it uses {row.token_ratio:.1f} times the baseline's tokens")
    elif "high-overhead" in row.flags:
        yield Diagnosis("too-heavy", "it takes over twice the baseline's time, for no gain")


def _from_verdicts(own: Sequence[Expectation], baseline: Sequence[Expectation]) -> Iterator[Diagnosis]:
    if baseline and (rate := sum(bool(v.passed) for v in baseline) / len(baseline)) >= _STRONG_BASELINE:
        yield Diagnosis("redundant", f"the baseline passes {rate:.0%} of the assertions without it")
    failed = [verdict for verdict in own if not verdict.passed]
    if len(failed) <= _NOTABLE_FAILURES * len(own):
        return
    of_form = sum(verdict.kind.startswith(_FORM_CHECKS) for verdict in failed)
    if 2 * of_form >= len(failed):
        yield Diagnosis("no-structure", f"{of_form} of its {len(failed)} failed verdicts are checks of form")
    else:
        yield Diagnosis("too-vague", f"{len(failed)} of {len(own)} verdicts fail with it, mostly on content")


def _verdicts(runs: Sequence[RunResult], arm: str) -> list[Expectation]:
    verdicts = (verdict for run in runs if run.arm == arm for verdict in run.expectations)
    return [verdict for verdict in verdicts if verdict.passed is not None and verdict.in_delta]
