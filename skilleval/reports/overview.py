"""What both the card and the report say, beyond the records themselves."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from skilleval.analysis.benchmark import ArmSummary, Benchmark
from skilleval.analysis.runs import OLD_SKILL, WITHOUT_SKILL, Expectation, RunResult
from skilleval.reports.formatting import sentence
from skilleval.reports.glossary import ARM_LABELS, FLAG_MEANINGS
from skilleval.reports.inputs import ReportInputs

MAX_FINDINGS = 50
_LEVELS = ("error", "warning", "info")


class PatternCount(Struct, frozen=True):
    type: str
    count: int
    action: str


def common_values(inputs: ReportInputs) -> dict[str, Any]:
    benchmark = inputs.benchmark
    findings = inputs.preflight.findings if inputs.preflight else ()
    renamed = {WITHOUT_SKILL: ARM_LABELS[OLD_SKILL]} if benchmark.provenance.baseline_is_old_skill else {}
    return {
        **asdict(inputs),
        "provenance": benchmark.provenance,
        "models_used": sorted({run.model for run in benchmark.runs if not run.error}),
        "arms": _measured_arms(benchmark),
        "patterns": count_patterns(benchmark),
        "findings": sorted(findings, key=lambda finding: _LEVELS.index(finding.level))[:MAX_FINDINGS],
        "arm_labels": ARM_LABELS | renamed,
        "flag_meanings": FLAG_MEANINGS,
        "advice": _advice(benchmark),
        "fixes": [fix for fix in benchmark.fixes if fix not in (benchmark.recommendation, benchmark.cause)],
    }


def _advice(benchmark: Benchmark) -> str:
    """Whether to install it, or why that cannot be said."""
    return sentence(benchmark.recommendation or benchmark.cause or "")


def _measured_arms(benchmark: Benchmark) -> dict[str, ArmSummary]:
    summaries = {arm: getattr(benchmark.run_summary, arm) for arm in ARM_LABELS}
    return {arm: summary for arm, summary in summaries.items() if summary and summary.runs}


def count_patterns(benchmark: Benchmark) -> list[PatternCount]:
    """Commonest first."""
    advice: dict[str, Counter[str]] = defaultdict(Counter)
    for assertion in benchmark.assertions:
        advice[assertion.pattern or "left out"][assertion.advice] += 1
    counts = [PatternCount(pattern, given.total(), _action(given)) for pattern, given in advice.items()]
    return sorted(counts, key=lambda each: -each.count)


def _action(advice: Counter[str]) -> str:
    if len(advice) == 1:
        return next(iter(advice))
    return " ".join(f"For {count}: {text}" for text, count in advice.most_common())


def typical_verdicts(runs: Sequence[RunResult]) -> dict[tuple[str, str, str], Expectation]:
    """By case, assertion and arm: the first verdict with the commonest outcome, a failure on a tie."""
    groups = defaultdict(list)
    for run in runs:
        for verdict in run.expectations:
            groups[run.case, verdict.text, run.arm].append(verdict)
    return {key: _typical(verdicts) for key, verdicts in groups.items()}


def _typical(verdicts: list[Expectation]) -> Expectation:
    failed, passed = ([each for each in verdicts if each.passed is outcome] for outcome in (False, True))
    return (max(failed, passed, key=len) or verdicts)[0]
