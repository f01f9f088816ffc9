import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats

from skilleval.analysis.auto_repeats import is_settled, looks
from skilleval.analysis.contrast import contrast
from skilleval.analysis.proportions import kappa, wilson
from skilleval.analysis.regressions import find_regressions
from skilleval.analysis.statistics import drop_probability
from tests.analysis.made_runs import arm_runs, paired, word_for_word

ARMS = ("with_skill", "without_skill")


def test_interval_pools_the_variance_within_cases():
    found = contrast(paired(["11 10 11"] * 4, ["00 10 00"] * 4), *ARMS)
    variance = (8 * (1 / 6) + 0.25) / 17 * 2 / 12
    half_width = stats.t.ppf(0.975, 17) * variance**0.5 + 0.5 / 24
    assert found.delta == pytest.approx(2 / 3, abs=1e-6)
    assert found.interval == pytest.approx((2 / 3 - half_width, 2 / 3 + half_width), abs=1e-6)
    assert found.evidence == "helps"


@pytest.mark.parametrize("copies", [1, 3, 12])
def test_copies_are_not_samples(copies):
    def repeated(*marks):
        return [" ".join([each] * copies) for each in marks]

    runs = paired(repeated("11", "10", "10", "00"), repeated("10", "10", "00", "00"))
    found = contrast(word_for_word(runs), *ARMS)
    half_width = stats.t.ppf(0.975, 4) * ((0.25 + 0.5) / 16) ** 0.5 + 0.5 / 8
    assert found.interval == pytest.approx((0.25 - half_width, 0.25 + half_width), abs=1e-6)
    assert found.evidence == "inconclusive"


STEADY = (["11111 11111 11111"] * 3, ["11111 11111 11111", "11000 11000 11000", "10000 10000 10000"])


def test_different_answers_with_equal_verdicts_are_samples():
    assert contrast(paired(*STEADY), *ARMS).evidence == "helps"


def test_two_repeats_can_show_a_steady_gain_from_three_cases():
    assert (
        contrast(paired(["1111 1111"] * 3, ["1100 1100", "1100 1110", "1110 1110"]), *ARMS).evidence
        == "helps"
    )


def test_one_better_baseline_run_does_not_turn_copies_into_samples():
    better = [*STEADY[1][:2], "10000 10000 11000"]
    for baseline in (STEADY[1], better):
        assert contrast(word_for_word(paired(STEADY[0], baseline)), *ARMS).evidence == "inconclusive"


def test_a_skill_that_makes_the_answers_alike_does_not_make_the_model_a_copier():
    runs = word_for_word(arm_runs(ARMS[0], STEADY[0])) + arm_runs(ARMS[1], STEADY[1])
    assert contrast(runs, *ARMS) == contrast(paired(*STEADY), *ARMS)


def graded(runs, **changes):
    """With these changes to each run's first verdict."""
    return [
        replace(run, expectations=(replace(run.expectations[0], **changes), *run.expectations[1:]))
        for run in runs
    ]


def test_a_weight_counts_as_so_many_assertions_but_makes_the_steps_coarser():
    weighted = contrast(graded(paired(["11 01 10"] * 4, ["00 10 01"] * 4), weight=3), *ARMS)
    spelt_out = contrast(paired(["1111 0001 1110"] * 4, ["0000 1110 0001"] * 4), *ARMS)
    assert weighted.delta == spelt_out.delta
    assert weighted.interval[0] == pytest.approx(spelt_out.interval[0] + 0.5 / 48 - 0.5 / 16, abs=1e-5)


def test_part_marks_count_in_place_of_the_pass_and_a_weight_of_zero_not_at_all():
    runs = graded(arm_runs(ARMS[0], ["01 01"] * 3), score=0.5) + arm_runs(ARMS[1], ["01 01"] * 3)
    assert contrast(runs, *ARMS).delta == 0.25
    assert contrast(graded(runs, weight=0), *ARMS).delta == 0
    assert contrast(graded(paired(["1"], ["0"]), weight=0), *ARMS) is None


def test_an_assertion_called_unfair_in_one_run_is_left_out_of_all():
    runs = paired(["11 11"], ["01 01"])
    assert contrast([*graded(runs[:1], in_delta=False), *runs[1:]], *ARMS).delta == 0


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
