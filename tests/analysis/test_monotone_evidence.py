"""No result that gets worse for the skill may raise a bound, and so turn `inconclusive` into `helps`."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.simulation.trials import Setting, Trials, draw
from skilleval.analysis.contrast import contrast
from skilleval.analysis.statistics import pooled
from tests.analysis.made_runs import paired, word_for_word

TRIALS = 400


def worsened(random, trials):
    """In each evaluation, one verdict of the skill fails, or one of the baseline passes."""
    sides, arms = random.integers(2, size=TRIALS), []
    for side, drawn in enumerate(trials.arms):
        verdicts, chosen = drawn.verdicts.copy(), np.flatnonzero(sides == side)
        repeat, assertion, _, case = (random.integers(size, size=len(chosen)) for size in verdicts.shape)
        verdicts[repeat, assertion, chosen, case] = side
        arms.append(replace(drawn, verdicts=verdicts))
    return Trials(*arms)


@pytest.mark.parametrize("kind", [{}, {"spread": 3.0}, {"copying": 0.88}, {"copying": 1}, {"weighted": True}])
@pytest.mark.parametrize(("cases", "assertions", "repeats"), [(2, 1, 3), (3, 5, 2), (6, 3, 1), (5, 2, 12)])
def test_bounds_only_fall(kind, cases, assertions, repeats):
    random, setting = np.random.default_rng(1), Setting(cases, assertions, 0.2, **kind)
    trials, second_model = (
        Trials(*(draw(random, setting, gain, TRIALS, repeats) for gain in (0.7, 0))) for _ in range(2)
    )
    other = second_model.difference(repeats)

    def bounds(found):
        return np.array(
            [*found.bounds(0.05), *found.bounds(0.4), *pooled([found, other], [2, 1]).bounds(0.02)]
        )

    before = bounds(trials.difference(repeats))
    for _ in range(4):
        trials = worsened(random, trials)
        after = bounds(trials.difference(repeats))
        assert (after <= before + 1e-9).all()
        before = after


def test_an_edit_that_the_gate_fails_is_failed_when_it_is_worse():
    random = np.random.default_rng(2)
    trials = Trials(*(draw(random, Setting(3, 2, 0.9), gain, TRIALS, 12) for gain in (-0.2, 0)))
    failed = trials.gate()[0]
    assert 0.2 < failed.mean() < 0.8
    for _ in range(5):
        trials = worsened(random, trials)
        assert trials.gate()[0][failed].all()


_MARKS = st.text("01", min_size=3, max_size=3)


@settings(max_examples=40, deadline=None)
@given(st.lists(st.tuples(_MARKS, _MARKS), min_size=2, max_size=5), st.integers(2, 4), st.data())
def test_a_worse_run_in_new_words_among_copies_never_raises_the_bound(cases, repeats, data):
    arms = [[[list(marks) for _ in range(repeats)] for marks in arm] for arm in zip(*cases, strict=True)]

    def lower_bound():
        runs = paired(*([" ".join(map("".join, case)) for case in arm] for arm in arms))
        return contrast(word_for_word(runs), "with_skill", "without_skill").interval[0]

    before = lower_bound()
    side, case, repeat, assertion = (data.draw(st.integers(0, n - 1)) for n in (2, len(cases), repeats, 3))
    arms[side][case][repeat][assertion] = str(side)
    assert lower_bound() <= before
