"""The verdicts that failed with the skill, each put down to one cause, with what it costs the pass rate."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.hindrances import Hindrance, hindrances_of
from skilleval.analysis.numbers import tidy
from skilleval.analysis.pairing import Pairing
from skilleval.analysis.runs import WITH_SKILL, Expectation, RunResult


class FailedVerdict(NamedTuple):
    run: RunResult
    verdict: Expectation
    cost: float


def failures_by_cause(benchmark: Benchmark, pairing: Pairing) -> dict[Hindrance | str, list[FailedVerdict]]:
    """By what hindered the run, or else by the assertion's text. The costliest cause is first."""
    runs = [run for run in benchmark.runs if run.model in benchmark.models and not run.broken]
    # What an assertion has passed in spite of is no excuse for it.
    overcome = {
        (hindrance, verdict.text)
        for run in runs
        if run.arm == WITH_SKILL
        for hindrance in hindrances_of(run)
        for verdict in run.expectations
        if verdict.passed and not hindrance.flag
    }
    costs, causes = pairing.shortfalls(), defaultdict[Hindrance | str, list[FailedVerdict]](list)
    for run in (run for run in runs if run.arm == WITH_SKILL):
        for verdict in (verdict for verdict in run.expectations if verdict.passed is False):
            excuses = (each for each in hindrances_of(run) if (each, verdict.text) not in overcome)
            cost = costs.get((run.model, run.case, run.repeat, verdict.text), 0.0)
            causes[next(excuses, verdict.text)].append(FailedVerdict(run, verdict, cost))
    return dict(sorted(causes.items(), key=lambda item: -(total_cost(item[1]) or 0)))


def total_cost(failures: Sequence[FailedVerdict]) -> float | None:
    """None where none of them counts toward the pass rate."""
    return tidy(sum(each.cost for each in failures)) or None
