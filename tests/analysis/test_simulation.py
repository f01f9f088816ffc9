"""A small run of benchmarks/simulation, and proof that it simulates what the product does."""

import numpy as np
import pytest

from benchmarks.simulation.figures import figures
from benchmarks.simulation.trials import Setting, grid, simulate
from skilleval.analysis.benchmark import Provenance
from skilleval.analysis.stopping import is_settled, look_level, looks
from tests.analysis.made_runs import benchmark_of, paired


def test_the_error_rates_hold():
    settings = list(grid((2, 10), (1, 4), (0.1, 0.5)))
    found = list(figures(settings, (1, 3), trials=400))
    assert [figure for figure in found if not figure.met] == []


def runs_of(trials, trial, repeats):
    def marks(verdicts):
        by_case = verdicts[:repeats, :, trial].transpose(2, 0, 1).astype(int)
        return [" ".join("".join(map(str, run)) for run in case) for case in by_case]

    return paired(*map(marks, trials.verdicts))


@pytest.mark.parametrize("deterministic", [False, True])
def test_the_simulation_stops_and_concludes_as_the_product_does(deterministic):
    setting = Setting(5, 4, 0.4, 0.25, deterministic=deterministic)
    trials = simulate(np.random.default_rng(2), setting, 10)
    found, used = trials.sequential()
    for trial in range(10):
        stop = next((look for look in looks(12) if is_settled(runs_of(trials, trial, look))), 12)
        benchmark = benchmark_of(runs_of(trials, trial, stop), provenance=Provenance(sequential=True))
        low = found.delta[trial] - found.half_width(look_level(stop))[trial]
        assert stop == used[trial]
        assert benchmark.interval[0] == pytest.approx(max(low, -1), abs=1e-5)


def test_verdicts_rarely_flip_on_identical_inputs():
    random = np.random.default_rng(3)
    clear, idle = (Setting(10, 4, 0.4, gain) for gain in (0.4, 0.0))
    for setting in (clear, idle):
        first, second = (simulate(random, setting, 2000, 3).difference(3).sign(0.05) for _ in range(2))
        assert (first != second).mean() < 0.09
        assert (first * second < 0).mean() < 0.002
