"""What kept runs from a fair chance, and so puts a verdict in doubt."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.numbers import counted, listed, sentence
from skilleval.analysis.runs import OLD_SKILL, PLACEBO, WITH_SKILL, WITHOUT_SKILL, RunResult
from skilleval.execution.obstacles import NO_SANDBOX, NO_TOOLS

_ARMS = {
    WITH_SKILL: "with the skill",
    WITHOUT_SKILL: "without",
    PLACEBO: "with the placebo",
    OLD_SKILL: "with the old version",
}
_LIMIT_CURES = {
    "max_tokens": 'Raise the model\'s "max_tokens" under "model_settings" in evals/models.json.',
    "context": "Use a model with a larger context, or shorten the skill or the case's input.",
    "max_bytes": 'Raise "max_bytes_written" under "limits" in evals/models.json.',
    "max_turns": 'Raise "max_turns" under "limits", in the case or in evals/models.json.',
    "max_seconds": 'Raise "max_seconds" under "limits", in the case or in evals/models.json.',
}
_OTHER_LIMIT_CURE = 'Raise that limit under "limits" in evals/models.json.'
_REFUSAL_CURE = "Look in their transcripts for what set it off, and reword that or use another model."
_MOST_LACKS = 3
# Recorded whether or not the task had any use for them.
_ON_EVERY_RUN = (NO_TOOLS, NO_SANDBOX)


class Hindrance(Struct, frozen=True):
    flag: str
    """`cut-short` or `refused`. Empty where the environment lacked something."""
    what: str
    """As it follows "3 runs"."""
    cure: str


def hindrances_of(run: RunResult) -> list[Hindrance]:
    found = []
    if run.stop_reason == "refusal":
        found.append(Hindrance("refused", "were refused, or stopped by a content filter", _REFUSAL_CURE))
    elif run.stop_reason not in (None, "answered"):
        cure = _LIMIT_CURES.get(str(run.stop_reason), _OTHER_LIMIT_CURE)
        found.append(Hindrance("cut-short", f"stopped at a limit ({run.stop_reason})", cure))
    # A run that lacked something and still passed everything found a way round.
    if any(verdict.passed is False for verdict in run.expectations):
        found += [
            Hindrance("", f"failed where {each.detail}", sentence(f"Cure: {each.cure}"))
            for each in run.obstacles
            if each not in _ON_EVERY_RUN or _wanted_tools(run)
        ]
    return list(dict.fromkeys(found))


def _wanted_tools(run: RunResult) -> bool:
    return bool(run.failed_calls or run.opened) or any(each.state == "blocked" for each in run.expectations)


def describe(hindrance: Hindrance, benchmark: Benchmark) -> str:
    """How many runs of each arm it struck, and the cure."""
    counts: list[str] = []
    for arm, runs in _by_arm(benchmark).items():
        struck = sum(hindrance in hindrances_of(run) for run in runs)
        counts.append(f"{struck} of {len(runs)}{'' if counts else ' runs'} {_ARMS[arm]}")
    return f"{listed(counts)} {hindrance.what}. {hindrance.cure}"


def all_hindrances(benchmark: Benchmark) -> list[Hindrance]:
    runs = [run for runs in _by_arm(benchmark).values() for run in runs]
    return list(dict.fromkeys(each for run in runs for each in hindrances_of(run)))


def share_hindered(benchmark: Benchmark, flag: str) -> float:
    """Of the runs of the arm that it struck most."""
    return max(
        (
            sum(any(each.flag == flag for each in hindrances_of(run)) for run in runs) / len(runs)
            for runs in _by_arm(benchmark).values()
        ),
        default=0,
    )


def hindrance_flags(benchmark: Benchmark) -> list[str]:
    return [flag for flag in ("cut-short", "refused") if share_hindered(benchmark, flag) >= 0.1]


def lacked_in_every_run(benchmark: Benchmark) -> Hindrance | None:
    """What the environment lacked in all the runs with the skill, none of which then passed."""
    lacks = [hindrances_of(run) for run in _by_arm(benchmark).get(WITH_SKILL, ())]
    shared = (each for each in lacks[0] if all(each in found for found in lacks)) if lacks else iter(())
    return next((each for each in shared if not each.flag), None)


def write_warnings(benchmark: Benchmark) -> Iterator[str]:
    found = all_hindrances(benchmark)
    for flag in hindrance_flags(benchmark):
        told = " ".join(describe(each, benchmark) for each in found if each.flag == flag)
        yield f"Flagged {flag}: {told} They were graded as they stood."
    if share_hindered(benchmark, "") >= 0.1:
        yield from [describe(each, benchmark) for each in found if not each.flag][:_MOST_LACKS]
    yield from _about_served_models(
        [run for runs in _by_arm(benchmark).values() for run in runs], benchmark.slug
    )
    yield from _about_a_fallback_judge(benchmark)
    if left_out := benchmark.provenance.cases_left_out:
        yield f"Flagged partial: {counted(left_out, 'case')} of its suite did not run."


def _about_served_models(runs: Sequence[RunResult], slug: str) -> Iterator[str]:
    """Stored runs of one arm can be months older than the other's. Runs that recorded no name say nothing."""
    served: dict[str, dict[str, set[str]]] = {}
    for run in (run for run in runs if run.served_models):
        served.setdefault(run.model, {}).setdefault(run.arm, set()).update(run.served_models)
    for model, by_arm in served.items():
        if len(set(map(frozenset, by_arm.values()))) > 1:
            told = "; ".join(f"{listed(sorted(names))} {_ARMS[arm]}" for arm, names in by_arm.items())
            yield (
                f"The provider served different models as {model}: {told}. The delta may be theirs and not "
                f"the skill's. Name an exact version of the model, or build once with rerun={slug}."
            )


def _about_a_fallback_judge(benchmark: Benchmark) -> Iterator[str]:
    configured = benchmark.provenance.judge_configured
    if configured and (others := [judge for judge in benchmark.judges_used if judge != configured]):
        own = ", which judged its own outputs" * any(run.model == run.judge_model for run in benchmark.runs)
        yield f"The judge {configured} was unavailable, so grading fell back to {listed(others)}{own}."


def _by_arm(benchmark: Benchmark) -> dict[str, list[RunResult]]:
    made = [run for run in benchmark.runs if not run.error and run.model not in benchmark.models_skipped]
    return {arm: runs for arm in _ARMS if (runs := [run for run in made if run.arm == arm])}
