import numpy as np
import pytest
from scipy import stats

from skilleval.analysis.contrast import contrast
from skilleval.analysis.proportions import kappa, wilson
from skilleval.analysis.regressions import find_regressions
from skilleval.analysis.statistics import drop_probability
from skilleval.analysis.stopping import is_settled, looks
from tests.analysis.made_runs import arm_runs, paired

ARMS = ("with_skill", "without_skill")


def test_interval_pools_the_variance_within_cases():
    found = contrast(paired(["11 10 11", "11 11 11"], ["00 10 00", "10 00 10"]), *ARMS)
    variance = (3 * (1 / 6) + 0.25) / 9 * (4 / 3) / 4
    half_width = stats.t.ppf(0.975, 9) * variance**0.5 + 0.5 / 12
    assert found.delta == pytest.approx(2 / 3, abs=1e-6)
    assert found.interval == pytest.approx((2 / 3 - half_width, 1), abs=1e-6)
    assert found.evidence == "helps"


@pytest.mark.parametrize("copies", [1, 3, 12])
def test_copies_are_not_samples(copies):
    def repeated(*marks):
        return [" ".join([each] * copies) for each in marks]

    found = contrast(paired(repeated("11", "10", "10", "00"), repeated("10", "10", "00", "00")), *ARMS)
    half_width = stats.t.ppf(0.975, 4) * ((0.25 + 0.5) / 16) ** 0.5 + 0.5 / 8
    assert found.interval == pytest.approx((0.25 - half_width, 0.25 + half_width), abs=1e-6)
    assert found.evidence == "inconclusive"


def test_identical_arms_never_get_an_interval_of_zero_width():
    low, high = contrast(paired(["1 1 1"] * 30, ["1 1 1"] * 30), *ARMS).interval
    assert low < 0 < high


def test_each_case_counts_once_whatever_its_repeats_and_assertions():
    assert contrast(paired(["1111 1111 1111", "0"], ["0000", "0 0"]), *ARMS).delta == 0.5


def test_models_are_weighted():
    runs = paired(["1 1"] * 3, ["0 0"] * 3, "big") + paired(["0 0"] * 3, ["0 0"] * 3, "small")
    assert contrast(runs, *ARMS, {"big": 3, "small": 1}).delta == 0.75


def test_no_common_case_gives_no_contrast():
    assert contrast(arm_runs("with_skill", ["1 1"]), *ARMS) is None
    assert contrast([], *ARMS) is None


def test_fisher_agrees_with_scipy():
    random = np.random.default_rng(1)
    graded = random.integers(1, 30, (2, 200))
    passed = random.integers(0, graded + 1)
    expected = stats.hypergeom.cdf(passed[0], graded.sum(0), passed.sum(0), graded[0])
    assert drop_probability(passed[0], graded[0], passed[1], graded[1]) == pytest.approx(expected)


def test_a_regression_must_beat_the_number_of_assertions_compared():
    def runs(others):
        new = " ".join(mark + "1" * others for mark in "1" * 6 + "0" * 6)
        return paired([new], [" ".join(["1" * (others + 1)] * 12)])

    (found,) = find_regressions(runs(1), *ARMS)
    assert str(found) == '"check 1" (case c1, m) fell from 12 of 12 runs to 6 of 12'
    assert find_regressions(runs(19), *ARMS) == []


def test_a_gain_on_one_model_does_not_hide_a_regression_on_another():
    always, never = [" ".join("1" * 12)], [" ".join("0" * 12)]
    runs = paired(always, never, "gains") + paired(never, always, "loses")
    assert [each.model for each in find_regressions(runs, *ARMS)] == ["loses"]


@pytest.mark.parametrize(
    ("most", "expected"), [(12, [3, 6, 12]), (2, [2]), (3, [3]), (10, [3, 6, 10]), (30, [3, 6, 12, 24, 30])]
)
def test_looks(most, expected):
    assert looks(most) == expected


def test_a_look_is_stricter_than_a_single_test():
    narrow_win = paired(["110 111 101"] * 5, ["100 110 101"] * 4 + ["100 110 111"])
    assert contrast(narrow_win, *ARMS).evidence == "helps"
    assert not is_settled(narrow_win)
    assert is_settled(paired(["110 111 111"] * 5, ["100 000 000"] * 5))


def test_wilson_and_kappa():
    expected = stats.binomtest(8, 10).proportion_ci(method="wilson")
    assert wilson(8, 10) == pytest.approx(expected, abs=1e-5)
    assert wilson(0, 0) == (0, 1)
    table = [(True, True)] * 20 + [(True, False)] * 5 + [(False, True)] * 10 + [(False, False)] * 15
    assert kappa(table) == 0.4
    assert kappa([(True, True)] * 3) is None


def test_a_steady_arm_with_many_runs_does_not_vouch_for_a_noisy_one_with_few():
    def width(steady_repeats):
        low, high = contrast(paired([" ".join(["0"] * steady_repeats)] * 10, ["1 0"] * 10), *ARMS).interval
        return high - low

    assert width(12) >= width(2)
