"""Whole benchmarks against sums done apart from the product, as docs/statistics.md gives them."""

import random
from statistics import fmean

import pytest
from scipy import stats

from skilleval.analysis.benchmark import Provenance
from tests.analysis.made_runs import benchmark_of, paired


def test_one_model_by_hand():
    """With: 3/4, 1, 1/2 and without: 1/4, 1/2, 1/2, by case."""
    runs = paired(["11 10", "11 11", "10 10"], ["10 00", "11 00", "10 10"], input_tokens=300, seconds=9)
    benchmark = benchmark_of(runs)
    # The squares are 0.125, 0.125 and 0.5, on 6 + 1 degrees of freedom, where t is 2.3646.
    half_width = 2.3646 * ((0.75 + 0.25) / 7 * 2 / 6) ** 0.5 + 0.5 / 12
    assert benchmark.interval == pytest.approx((1 / 3 - half_width, 1 / 3 + half_width), abs=1e-4)
    # Tokens are (300 / 5 + 20) / (100 / 5 + 20), and time is 9 s over the floor of 5 s.
    assert (benchmark.token_ratio, benchmark.time_ratio) == (2, 1.8)
    parts = benchmark.parts
    assert (parts.quality, parts.value, parts.efficiency) == pytest.approx((3.75, 2.5, 2 / 3 + 0.8), abs=1e-5)
    assert (benchmark.evidence, benchmark.score, benchmark.verdict) == ("inconclusive", 6.9, "Conditional")


def test_a_skill_that_helps_on_average_and_hurts_one_model_by_hand():
    runs = paired(["1"] * 9, ["0"] * 9, "big") + paired(["10"] * 9, ["11"] * 9, "small")
    benchmark = benchmark_of(runs, provenance=Provenance(models_configured={"big": 3, "small": 1}))
    assert {name: (each.evidence, each.score) for name, each in benchmark.models.items()} == {
        "big": ("helps", 10),
        "small": ("hurts", 2.9),
    }
    assert (benchmark.delta, benchmark.parts.uncapped) == ((3 * 1 - 0.5) / 4, (3 * 10 + 4.5) / 4)
    assert (benchmark.evidence, benchmark.score) == ("helps", 6.9)
    assert "hurts on small" in benchmark.parts.cap


def rates(arm):
    return [[run.count("1") / len(run) for run in case.split()] for case in arm]


def expected_interval(with_skill, without_skill):
    arms, cases = (rates(with_skill), rates(without_skill)), len(with_skill)
    repeats, verdicts = len(arms[0][0]), sum(len(case.split()[0]) for case in with_skill)
    deltas = [fmean(ours) - fmean(theirs) for ours, theirs in zip(*arms, strict=True)]
    delta = round(fmean(deltas), 9)
    squares = sum((rate - fmean(case)) ** 2 for arm in arms for case in arm for rate in case)
    if squares > 1e-12:
        freedom, verdicts = 2 * cases * (repeats - 1) + 1, verdicts * repeats
        variance = (squares + 0.25) / freedom * 2 / (cases * repeats)
    else:
        freedom, variance = cases, (sum((each - delta) ** 2 for each in deltas) + 0.5) / cases**2
    half_width = stats.t.ppf(0.975, freedom) * variance**0.5 + 0.5 / verdicts
    return delta, max(delta - half_width, -1), min(delta + half_width, 1)


def expected_score(rate, delta, low, high, tokens, time):
    high_overhead = delta <= 0.05 and max(tokens, time) > 2
    efficiency = 0 if high_overhead else sum(min(max((3 - ratio) / 1.5, 0), 1) for ratio in (tokens, time))
    caps = [10]
    if low <= 0:
        caps.append(6.9)
        if delta <= 0.05 and tokens > 0.8:
            caps.append(2.9 if high < 0.1 else 4.9)
    if high < 0:
        caps.append(2.9)
    flags = ["high-overhead"] * high_overhead + ["saves-tokens"] * (tokens <= 0.8)
    return min(5 * rate + min(max(3 * delta / 0.4, 0), 3) + efficiency, *caps), tuple(flags)


@pytest.mark.parametrize("seed", range(60))
def test_random_suites(seed):
    chance = random.Random(seed)
    sizes = [chance.randint(1, 6) for _ in range(chance.choice([2, 5, 12, 30]))]
    repeats, base = chance.choice([1, 2, 3, 6]), chance.uniform(0.1, 0.9)

    def arm(rate):
        return [
            " ".join("".join("01"[chance.random() < rate] for _ in range(size)) for _ in range(repeats))
            for size in sizes
        ]

    with_skill, without_skill = arm(base + chance.choice([-0.3, 0, 0, 0.1, 0.4])), arm(base)
    written, seconds = chance.choice([8, 20, 50, 90]), chance.choice([1, 8, 12])
    benchmark = benchmark_of(paired(with_skill, without_skill, output_tokens=written, seconds=seconds))
    delta, low, high = expected_interval(with_skill, without_skill)
    rate = fmean(map(fmean, rates(with_skill)))
    score, flags = expected_score(rate, delta, low, high, (20 + written) / 40, max(seconds, 5) / 5)
    assert (benchmark.delta, *benchmark.interval) == pytest.approx((delta, low, high), abs=1e-5)
    assert (benchmark.score, benchmark.flags) == (pytest.approx(score, abs=0.0501), flags)
