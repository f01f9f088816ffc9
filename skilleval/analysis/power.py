"""For an inconclusive result: what this suite could have seen, and what would settle it."""

import math

import numpy as np

from skilleval.analysis.auto_repeats import LAST_FULL_LOOK
from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.numbers import counted
from skilleval.analysis.pairing import Pairing
from skilleval.analysis.score import WORTHWHILE_DELTA
from skilleval.analysis.statistics import Difference, varies

# The normal quantile for finding a true effect four times in five.
_Z_POWER = 0.8416


def detectable_effect(difference: Difference, level: float) -> float:
    """The smallest true delta that would be found four times in five."""
    return float(
        (difference.critical(level) + _Z_POWER) * np.sqrt(difference.variance) + difference.continuity
    )


def describe_power(benchmark: Benchmark, pairing: Pairing, level: float) -> str | None:
    if benchmark.evidence != "inconclusive" or benchmark.status != "complete":
        return None
    effect = detectable_effect(pairing.difference(), level)
    size = f"{counted(benchmark.case_count, 'case')} and {counted(pairing.most_repeats, 'repeat')}"
    seen = (
        f"With {size}, this suite finds a change of {effect:.2f} about four times in five."
        if effect < 1
        else f"With {size}, this suite is too small to find a change of any size reliably."
    )
    return f"{seen} {_remedy(benchmark, pairing, level, effect)}"


def _remedy(benchmark: Benchmark, pairing: Pairing, level: float, effect: float) -> str:
    low, high = benchmark.interval or (-1, 1)
    if low > -WORTHWHILE_DELTA and high < WORTHWHILE_DELTA:
        return "A change of 0.10 either way is already ruled out, so more runs are not worth their price."
    if 1 - (benchmark.run_summary.without_skill.pass_rate.mean or 0) < WORTHWHILE_DELTA and high > -low / 2:
        return "The baseline leaves no room for a gain of 0.10, so it takes harder cases, not more runs."
    repeats = pairing.most_repeats
    if repeats == 1:
        return (
            "One repeat cannot tell chance from differences between cases. "
            f"Start with repeats=3: {_price(pairing, 3)}."
        )
    seen = abs(benchmark.delta or 0)
    # A suite that already finds 0.10 is left with the smaller change that it saw.
    target = max(seen, WORTHWHILE_DELTA) if effect > WORTHWHILE_DELTA else seen
    growth = _growth_needed(pairing.difference(), level, target)
    aim = f"To find a change of {target:.2f} as often"
    cases = math.ceil(benchmark.case_count * growth)
    more_cases = f"about {cases} cases: {_price(pairing, cases / benchmark.case_count)}"
    if not any(varies(*pairing.samples(model)) for model in pairing.weights):
        return f"The repeats are word-for-word copies, so more would not help. {aim} takes {more_cases}."
    needed = math.ceil(repeats * growth)
    if needed <= LAST_FULL_LOOK:
        return f"{aim}, use repeats={needed}: {_price(pairing, needed / repeats)}."
    return f"{aim} takes {needed} repeats or, better, {more_cases}."


def _growth_needed(difference: Difference, level: float, target: float) -> float:
    """How many times the runs bring the detectable effect down to `target`.

    It solves noise / sqrt(growth) + continuity / growth = target.
    """
    continuity = float(difference.continuity)
    noise = detectable_effect(difference, level) - continuity
    return ((noise + math.sqrt(noise**2 + 4 * continuity * target)) / (2 * target)) ** 2


def _price(pairing: Pairing, growth: float) -> str:
    costs = pairing.by_run("cost_usd")
    more, cost = counted(round(len(costs) * (growth - 1)), "more run"), costs.sum() * (growth - 1)
    if np.isnan(cost):
        return f"{more}, at a price that is not known"
    if not cost:
        return f"{more}, which cost only time"
    return f"{more}, {'under $0.01' if cost < 0.01 else f'about ${cost:,.2f}'} before any judging"
