"""The verdict in words. Each sentence is made from the numbers that the tables show."""

from skilleval.analysis.benchmark import Benchmark, Contrast
from skilleval.analysis.hindrances import hindrance_flags, lacked_in_every_run, share_hindered
from skilleval.analysis.notes import at_ceiling
from skilleval.analysis.numbers import listed, with_interval
from skilleval.analysis.ranking import FEWEST_RANKED_CASES
from skilleval.analysis.runs import OLD_SKILL, PLACEBO
from skilleval.analysis.score import NEGLIGIBLE_DELTA, WORTHWHILE_DELTA

_UNSCORED = {
    "incomplete": "No verdict yet: the evaluation is incomplete.",
    "dependency-gated": "Not run: the skill needs a credential that it has not been given.",
    "environment-limited": "No verdict: the environment kept too much from being measured.",
    "no-evals": "Not measured: there is nothing to test the skill on.",
    "invalid": "Not measured: the skill or its cases could not be read.",
}
_AGAINST = {
    PLACEBO: {
        "helps": "It beats a placebo of the same length",
        "inconclusive": "It was not shown to beat a placebo of the same length",
        "hurts": "It does worse than a placebo of the same length",
    },
    OLD_SKILL: {
        "helps": "It beats the old version",
        "inconclusive": "It was not shown to differ from the old version",
        "hurts": "It does worse than the old version",
    },
}


def headline(benchmark: Benchmark) -> str:
    if benchmark.status != "complete" or benchmark.delta is None or benchmark.interval is None:
        return _UNSCORED[benchmark.status]
    subject = "edit" if benchmark.provenance.baseline_is_old_skill else "skill"
    if benchmark.evidence != "inconclusive":
        finding = f"The {subject} {benchmark.evidence}"
    elif abs(benchmark.delta) > NEGLIGIBLE_DELTA:
        finding = f"Inconclusive, as the {'gain' if benchmark.delta > 0 else 'loss'} could be chance"
    else:
        finding = "No effect was shown"
    summary = benchmark.run_summary
    rates = (
        f"{summary.with_skill.pass_rate.mean:.0%} of assertions pass with the {subject} and "
        f"{summary.without_skill.pass_rate.mean:.0%} without"
    )
    first = f"{finding}: {rates} ({with_interval(benchmark.delta, benchmark.interval)})."
    return " ".join([first, *(against(arm, found) for arm, found in benchmark.contrasts.items())])


def against(arm: str, found: Contrast) -> str:
    return f"{_AGAINST[arm][found.evidence]} ({with_interval(found.delta, found.interval)})."


def recommendation(benchmark: Benchmark) -> str:
    if benchmark.status != "complete":
        return benchmark.cause or ""
    if benchmark.provenance.baseline_is_old_skill:
        return "This measures the edit only. To judge the skill, run skilleval eval on its folder."
    if reason := _why_no_advice(benchmark):
        return f"No advice on installing it: {reason}."
    if benchmark.evidence == "hurts":
        advice = "Do not install it as it stands: the agent does better without it."
    else:
        advice = (_for_a_helpful_skill if benchmark.evidence == "helps" else _for_an_unproven_skill)(
            benchmark
        )
    if flags := hindrance_flags(benchmark):
        return f"{advice} Runs flagged {listed(flags)} may have decided this."
    return advice


def _why_no_advice(benchmark: Benchmark) -> str | None:
    if "partial" in benchmark.flags:
        return "only part of its suite was run"
    if benchmark.case_count < FEWEST_RANKED_CASES:
        return f"that takes {FEWEST_RANKED_CASES} cases, and it has {benchmark.case_count}"
    if share_hindered(benchmark, "cut-short") >= 0.5:
        return "half or more of an arm's runs stopped at a limit, so this measures the limit"
    if lacked_in_every_run(benchmark):
        return "every run with it lacked something that it needs"
    return None


def _for_a_helpful_skill(benchmark: Benchmark) -> str:
    if hurt := models_where(benchmark, "hurts"):
        return f"Install it for some models only: it helps on average, but hurts on {listed(hurt)}."
    placebo = benchmark.contrasts.get(PLACEBO)
    if placebo and placebo.evidence != "helps":
        return "It beats having no skill, but neutral text may do as much. Find out what its content adds."
    if benchmark.verdict != "Recommended":
        passing = benchmark.run_summary.with_skill.pass_rate.mean or 0
        if benchmark.parts and benchmark.parts.efficiency < 1:
            return "Install it where the gain is worth the extra tokens and time."
        if passing < 0.7:
            return f"It helps, but {1 - passing:.0%} of assertions still fail. Check what it produces."
        return "Install it if a small gain matters to you."
    if benchmark.wider_interval and benchmark.wider_interval[0] <= NEGLIGIBLE_DELTA:
        return (
            "Install it for tasks like these cases. It takes more cases to show that the gain carries over."
        )
    return "Install it. The gain is likely to hold on other prompts like these."


def _for_an_unproven_skill(benchmark: Benchmark) -> str:
    if hurt := models_where(benchmark, "hurts"):
        return f"Do not install it for {listed(hurt)}, where it hurts. Over all models no gain was shown."
    if helped := models_where(benchmark, "helps"):
        return f"Install it for {listed(helped)} only. Over all models no gain was shown."
    if "saves-tokens" in benchmark.flags:
        return (
            "Install it for the tokens that it saves (an input token counts a fifth), "
            "if the loss that the interval allows is acceptable."
        )
    if "high-overhead" in benchmark.flags:
        return (
            "Do not install it as it stands: it more than doubles the tokens or the time, for no gain shown."
        )
    if len(at_ceiling(benchmark)) == len(benchmark.models):
        return "The agent handles these cases without it. Write harder ones, or retire the skill."
    if benchmark.interval and benchmark.interval[1] < WORTHWHILE_DELTA:
        return "Leave it out: on these cases any gain is under 0.10."
    if (benchmark.delta or 0) > NEGLIGIBLE_DELTA:
        return "Measure more before you rely on it: the gain may be real, but chance could explain it."
    return "Nothing here is a reason to install it, though the suite is too small to rule out a gain."


def models_where(benchmark: Benchmark, evidence: str) -> list[str]:
    return [model for model, result in benchmark.models.items() if result.evidence == evidence]


def consistency(benchmark: Benchmark) -> str | None:
    """How the models agree, where there are several."""
    if len(benchmark.models) < 2:
        return None
    phrases = {"helps": "helps on", "inconclusive": "shows no clear effect on", "hurts": "hurts on"}
    groups = {phrase: models for key, phrase in phrases.items() if (models := models_where(benchmark, key))}
    if len(groups) == 1:
        return f"Consistent: it {next(iter(groups))} each of the {len(benchmark.models)} models."
    return f"Mixed: it {'; it '.join(f'{phrase} {listed(models)}' for phrase, models in groups.items())}."
