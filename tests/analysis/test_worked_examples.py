"""Whole benchmarks against sums done apart from the product, as docs/statistics.md gives them."""

import random
from statistics import fmean

import numpy as np
import pytest
from scipy import optimize, stats

from skilleval.analysis.benchmark import Provenance
from tests.analysis.made_runs import benchmark_of, paired


def test_one_model_by_hand():
    """With: 3/4 and without: 5/12, over three cases of three repeats."""
    with_skill, without = ["1111 1110 1100"] * 3, ["1110 1000 1000", "0000 1110 1100", "1100 1100 1000"]
    benchmark = benchmark_of(paired(with_skill, without, input_tokens=300, seconds=9))
    # The squares are 3/8 and 1/2, on 12 + 1 degrees of freedom, where t is 2.1604.
    half_width = 2.1604 * ((0.875 + 0.25) / 13 * 2 / 9) ** 0.5 + 0.5 / 36
    assert benchmark.interval == pytest.approx((1 / 3 - half_width, 1 / 3 + half_width), abs=1e-4)
    # Tokens are (300 / 5 + 20) / (100 / 5 + 20), and time is 9 s over the floor of 5 s.
    assert (benchmark.token_ratio, benchmark.time_ratio) == (2, 1.8)
    parts = benchmark.parts
    assert (parts.quality, parts.value, parts.efficiency) == pytest.approx((3.75, 2.5, 2 / 3 + 0.8), abs=1e-5)
    assert (benchmark.evidence, benchmark.score, benchmark.verdict) == ("helps", 7.7, "Recommended")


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


def best_bound(values, slope, critical, variance):
    """The highest plain bound of any results that are nowhere better, found by a general optimiser."""

    def loss(flat):
        tried = flat.reshape(values.shape)
        deviations = tried - tried.mean(axis=1, keepdims=True)
        error, rise = variance((deviations**2).sum()) ** 0.5, variance(1) - variance(0)
        return critical * error - slope * tried.sum(), (critical * rise * deviations / error - slope).ravel()

    limits = [(None, each) for each in values.ravel()]
    options = {"ftol": 1e-14, "gtol": 1e-10}
    return -optimize.minimize(loss, values.ravel(), jac=True, bounds=limits, options=options).fun


def expected_interval(with_skill, without_skill):
    ours, theirs = np.array(rates(with_skill)), np.array(rates(without_skill))
    (cases, repeats), verdicts = ours.shape, sum(len(case.split()[0]) for case in with_skill)
    if repeats > 1:
        values, freedom = np.concatenate([ours, -theirs]), 2 * cases * (repeats - 1) + 1
        imagined, load = 0.25, 2 / (freedom * cases * repeats)
        slip = 0.5 if repeats == cases == 2 else (1 - 1 / repeats) * (cases / verdicts) ** 2
    else:
        values, freedom, imagined, load, slip = (ours - theirs).T, cases, 0.5, 1 / cases**2, 0
    critical = stats.t.ppf(0.975, freedom)

    def bound(results):
        best = best_bound(results, 1 / ours.size, critical, lambda squares: (squares + imagined) * load)
        after_a_slip = results.sum() / ours.size - critical * ((slip + imagined) * load) ** 0.5
        return min(best, after_a_slip) - 0.5 / (verdicts * repeats)

    low, high = bound(values), bound(-values)
    return round(float(ours.mean() - theirs.mean()), 9), max(low, -1), min(-high, 1)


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
