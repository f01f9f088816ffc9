"""From paired runs to the numbers of a benchmark."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import astuple, replace

from skilleval.analysis.auto_repeats import look_level
from skilleval.analysis.benchmark import (
    ArmSummary,
    Benchmark,
    CaseResult,
    DeltaSummary,
    ModelResult,
    Provenance,
    RunSummary,
    ScoreParts,
    Spread,
)
from skilleval.analysis.contrast import LEVEL, as_contrast, wider_interval
from skilleval.analysis.numbers import tidy, tidy_known
from skilleval.analysis.pairing import Measure, Pairing
from skilleval.analysis.runs import WITH_SKILL, WITHOUT_SKILL
from skilleval.analysis.score import SHORTEST_SECONDS, Overhead, capped, score_parts, verdict_for
from skilleval.analysis.statistics import difference


def interval_level(pairing: Pairing, provenance: Provenance) -> float:
    return look_level(pairing.most_repeats) if provenance.sequential else LEVEL


def with_score(benchmark: Benchmark, pairing: Pairing) -> Benchmark:
    """Adds the delta, the score and the results of each model."""
    scored = {model: _score_model(pairing, model, benchmark.provenance) for model in pairing.weights}
    models = {model: result for model, (result, _) in scored.items()}
    found = as_contrast(pairing.difference(), interval_level(pairing, benchmark.provenance))
    overhead = Overhead(
        tidy_known(pairing.weighted({model: result.token_ratio for model, result in models.items()})),
        tidy_known(pairing.weighted({model: result.time_ratio for model, result in models.items()})),
    )
    points = [astuple(parts)[:4] for _, parts in scored.values()]
    means = np.average(points, axis=0, weights=list(pairing.weights.values()))
    quality, value, efficiency, uncapped = map(tidy, means)
    hurt = [model for model, result in models.items() if result.evidence == "hurts"]
    score, cap = capped(uncapped, found, overhead, hurt)
    measured = replace(
        benchmark,
        evidence=found.evidence,
        delta=found.delta,
        interval=found.interval,
        with_skill=tidy_known(pairing.mean(WITH_SKILL, "pass_rate")),
        wider_interval=wider_interval(pairing, interval_level(pairing, benchmark.provenance)),
        case_count=len(pairing.case_ids),
        models=models,
        token_ratio=overhead.tokens,
        time_ratio=overhead.time,
    )
    # A score is a judgement of the skill, which half a measurement cannot support.
    if benchmark.status != "complete":
        return measured
    return replace(
        measured,
        score=score,
        parts=ScoreParts(quality, value, efficiency, uncapped, cap),
        verdict=verdict_for(score),
        flags=(*benchmark.flags, *overhead.flags(found.delta)),
    )


def _score_model(pairing: Pairing, model: str, provenance: Provenance) -> tuple[ModelResult, ScoreParts]:
    with_skill, without_skill = pairing.samples(model)
    repeats = pairing.repeats(model)
    level = look_level(repeats) if provenance.sequential else LEVEL
    found = as_contrast(difference(with_skill, without_skill), level)
    overhead = Overhead(
        _ratio(pairing, model, "priced_tokens"), _ratio(pairing, model, "seconds", SHORTEST_SECONDS)
    )
    parts = score_parts(with_skill.means.mean(), found.delta, overhead)
    result = ModelResult(
        score=capped(parts.uncapped, found, overhead)[0],
        delta=found.delta,
        interval=found.interval,
        evidence=found.evidence,
        with_skill=tidy(with_skill.means.mean()),
        without_skill=tidy(without_skill.means.mean()),
        repeats=repeats,
        token_ratio=overhead.tokens,
        time_ratio=overhead.time,
    )
    return result, parts


def _ratio(pairing: Pairing, model: str, measure: Measure, floor: float = 0.0) -> float | None:
    """Over the cases where both arms have a value."""
    both = np.array([[*pairing.by_case(measure, arm, model).values()] for arm in (WITH_SKILL, WITHOUT_SKILL)])
    known = both[:, ~np.isnan(both).any(axis=0)]
    if not known.size:
        return None
    with_skill, without_skill = np.maximum(known.mean(axis=1), floor)
    return tidy(with_skill / without_skill) if without_skill else None


def run_summary(pairing: Pairing, extra_arms: Sequence[Pairing]) -> RunSummary:
    with_skill, without_skill = _arm_summary(pairing, WITH_SKILL), _arm_summary(pairing, WITHOUT_SKILL)
    delta = DeltaSummary(
        tidy(float(pairing.difference().delta)),
        _minus(with_skill.time_seconds, without_skill.time_seconds),
        _minus(with_skill.tokens, without_skill.tokens),
    )
    extra = {each.other: _arm_summary(each, each.other) for each in extra_arms}
    return RunSummary(with_skill, without_skill, delta, **extra)


def _arm_summary(pairing: Pairing, arm: str) -> ArmSummary:
    def spread(measure: Measure) -> Spread:
        values = pairing.by_run(measure, arm)
        known = values[~np.isnan(values)]
        if not known.size:
            return Spread()
        stddev = known.std(ddof=1) if known.size > 1 else 0.0
        return Spread(*map(tidy_known, (pairing.mean(arm, measure), stddev, known.min(), known.max())))

    costs = pairing.by_run("cost_usd", arm)
    return ArmSummary(
        spread("pass_rate"), spread("seconds"), spread("tokens"), len(costs), tidy_known(costs.sum())
    )


def _minus(first: Spread, second: Spread) -> float | None:
    return None if first.mean is None or second.mean is None else tidy(first.mean - second.mean)


def case_results(
    pairing: Pairing, extra_arms: Sequence[Pairing], prompts: Mapping[str, str]
) -> tuple[CaseResult, ...]:
    """A row for each case in `prompts`, with no rates where it was not graded in both arms."""
    by_arm = {WITH_SKILL: pairing.case_means(WITH_SKILL)}
    by_arm |= {each.other: each.case_means(each.other) for each in (pairing, *extra_arms)}
    results = []
    for case, prompt in prompts.items():
        rates = {arm: means[case] for arm, means in by_arm.items() if case in means}
        delta = tidy(rates[WITH_SKILL] - rates[WITHOUT_SKILL]) if WITH_SKILL in rates else None
        results.append(CaseResult(case, prompt, {arm: tidy(rate) for arm, rate in rates.items()}, delta))
    return tuple(results)
