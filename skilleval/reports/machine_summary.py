"""The JSON at the top of a report."""

from typing import Any

from skilleval.analysis.benchmark import ArmSummary, AssertionResult, Benchmark
from skilleval.analysis.runs import WITH_SKILL
from skilleval.project.records import FORMAT
from skilleval.reports.case_views import view_cases
from skilleval.reports.formatting import excerpt
from skilleval.reports.overview import count_patterns, typical_verdicts

_LONGEST_EVIDENCE = 300


def machine_summary(benchmark: Benchmark) -> dict[str, Any]:
    summary, readiness = benchmark.run_summary, benchmark.readiness
    evals = _evals(benchmark)
    return {
        "format": FORMAT,
        "skill": benchmark.slug,
        "iteration": f"iteration-{benchmark.provenance.iteration}",
        "report_date": benchmark.date,
        "eval_count": len(evals),
        "status": benchmark.status,
        "score": benchmark.score,
        "verdict": benchmark.verdict,
        "evidence": benchmark.evidence,
        "interval": benchmark.interval,
        "readiness": readiness
        and {"score": readiness.score, "total": readiness.total, "band": readiness.band},
        "delta": {
            "pass_rate": benchmark.delta,
            "tokens": summary.delta.tokens,
            "time": summary.delta.time_seconds,
        },
        "with_skill": _arm(summary.with_skill),
        "without_skill": _arm(summary.without_skill),
        "evals": evals,
        "patterns": count_patterns(benchmark),
        "fixes": [{"priority": number, "description": fix} for number, fix in enumerate(benchmark.fixes, 1)],
    }


def _arm(arm: ArmSummary) -> dict[str, float | None]:
    return {
        "pass_rate": arm.pass_rate.mean,
        "stddev": arm.pass_rate.stddev,
        "samples": arm.runs,
        "tokens": arm.tokens.mean,
        "time": arm.time_seconds.mean,
    }


def _evals(benchmark: Benchmark) -> list[dict[str, Any]]:
    """Of the runs with the skill. An assertion passes if it passed in most of them."""
    verdicts = typical_verdicts(benchmark.runs)

    def describe(assertion: AssertionResult) -> dict[str, Any]:
        verdict = verdicts.get((assertion.case, assertion.text, WITH_SKILL))
        return {
            "id": assertion.text,
            "pass": verdict.passed if verdict and not assertion.blocked else None,
            "evidence": excerpt(verdict.evidence, _LONGEST_EVIDENCE) if verdict else "",
        }

    return [
        {
            "id": case.result.id,
            "pass_rate": case.result.pass_rates.get(WITH_SKILL),
            "assertions": [describe(assertion) for assertion in case.assertions],
        }
        for case in view_cases(benchmark)
    ]
