"""How far a skill's evaluation can be relied on, whatever it says of the skill."""

from skilleval.analysis.benchmark import Benchmark, Readiness
from skilleval.analysis.notes import at_ceiling, self_judged_models
from skilleval.preflight.report import Preflight

_BANDS = ((0.75, "mature"), (0.5, "good"), (0.25, "partial"))


def readiness(benchmark: Benchmark, preflight: Preflight, labelled: int) -> Readiness:
    """`labelled` counts the verdicts that a person has labelled."""
    measured = bool(benchmark.models)
    judged = bool(benchmark.judges_used)
    patterns = {each.pattern for each in benchmark.assertions if each.in_delta}
    met = {
        "no lint errors": not preflight.invalid and all(each.level != "error" for each in preflight.findings),
        "five cases or more": max(preflight.cases, benchmark.case_count) >= 5,
        "a typed check": any(each.kind not in ("prose", "rubric") for each in benchmark.assertions),
        "a complete run of both arms": benchmark.status == "complete",
        "three repeats or more": measured and all(each.repeats >= 3 for each in benchmark.models.values()),
        "a baseline with room to improve": measured and not at_ceiling(benchmark),
        "an assertion that tells the arms apart": bool(patterns & {"skill-dependent", "skill-harmed"}),
        "a second model": len(benchmark.models) > 1,
        "a placebo arm": "placebo" in benchmark.contrasts,
        "measured trigger queries": benchmark.trigger_accuracy is not None,
    }
    if judged:
        met["a judge that grades no output of its own"] = not self_judged_models(benchmark)
        met["a person's labels to check the judge against"] = labelled > 0
    score = sum(met.values())
    band = next((name for above, name in _BANDS if score / len(met) > above), "untested")
    return Readiness(score, len(met), band, tuple(item for item, present in met.items() if not present))
