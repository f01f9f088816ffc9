"""A small run of benchmarks/simulation, and proof that it simulates what the product does."""

from functools import partial

import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks.simulation.figures import figures
from benchmarks.simulation.trials import Setting, Trials, draw, grid, simulate
from skilleval.analysis.auto_repeats import is_settled, look_level, looks
from skilleval.analysis.benchmark import Provenance
from skilleval.analysis.contrast import contrast
from skilleval.analysis.runs import WITH_SKILL, WITHOUT_SKILL
from skilleval.evaluation import regression_check
from skilleval.evaluation.harness import GradedRun
from skilleval.project.model_settings import ModelSettings
from skilleval.suites.suite import Case
from tests.analysis.made_runs import benchmark_of, paired


def test_the_error_rates_hold():
    settings = list(grid((2, 10), (1, 4), (0.5,)))
    found = list(figures(settings, (1, 3), trials=100))
    assert [figure for figure in found if not figure.met] == []


def runs_of(trials, trial, repeats):
    def marks(verdicts):
        by_case = verdicts[:repeats, :, trial].transpose(2, 0, 1).astype(int)
        return [" ".join("".join(map(str, run)) for run in case) for case in by_case]

    def worded(run):
        copies = trials.arms[run.arm != WITH_SKILL].copies
        is_copy = copies[run.repeat - 1, trial, int(run.case[1:]) - 1]
        return replace(run, wording_hash="usual" if is_copy else str(run.repeat))

    return list(map(worded, paired(*map(marks, trials.verdicts))))


@pytest.mark.parametrize("copying", [0, 0.88, 1])
def test_the_simulation_stops_and_concludes_as_the_product_does(copying):
    setting = Setting(5, 4, 0.4, 0.25, copying=copying)
    trials = simulate(np.random.default_rng(2), setting, 10)
    found, used = trials.sequential(), trials.stops()
    for trial in range(10):
        stop = next((look for look in looks(12) if is_settled(runs_of(trials, trial, look))), 12)
        benchmark = benchmark_of(runs_of(trials, trial, stop), provenance=Provenance(sequential=True))
        low = found.bounds(look_level(stop))[0][trial]
        assert stop == used[trial]
        assert benchmark.interval[0] == pytest.approx(max(low, -1), abs=1e-5)


def test_the_simulated_gate_decides_as_the_product_does(monkeypatch):
    """Only the running of cases is replaced, by the simulation's draws."""
    random = np.random.default_rng(4)
    new, old = (draw(random, Setting(3, 2, 0.8), gain, 16, 12) for gain in (-0.25, 0.0))
    trials, models = Trials(new, old), [ModelSettings("m")]
    cases = [Case(f"c{number}", "") for number in (1, 2, 3)]

    def evaluate(trial, skill, chosen, arms, models, repeats, harness):
        numbers = range(1, repeats + 1) if isinstance(repeats, int) else repeats
        return [
            GradedRun(replace(run, arm=arms[run.arm != WITH_SKILL].name), None)
            for run in runs_of(trials, trial, 12)
            if run.repeat in numbers and run.case in {case.id for case in chosen}
        ]

    found = []
    for trial in range(16):
        monkeypatch.setattr(regression_check, "evaluate", partial(evaluate, trial))
        edit = regression_check.confirm_edit(None, regression_check.OldVersion(None), cases, models, 3, None)
        opinions = [
            contrast(runs_of(trials, trial, 3), WITH_SKILL, WITHOUT_SKILL),
            regression_check.confirm_harm(None, cases, models, 3, None).contrast,
        ]
        fails = edit.contrast.evidence == "hurts" or bool(edit.regressions)
        found.append((fails, edit.rechecked_cases / 3, all(each.evidence == "hurts" for each in opinions)))
    assert found == list(zip(*trials.gate(), trials.hurts_twice(3), strict=True))
    assert all(len(set(column)) > 1 for column in zip(*found, strict=True)), "both outcomes must occur"


def test_verdicts_rarely_flip_on_identical_inputs():
    random = np.random.default_rng(3)
    clear, idle = (Setting(10, 4, 0.4, gain) for gain in (0.4, 0.0))
    for setting in (clear, idle):
        first, second = (simulate(random, setting, 2000, 3).difference(3).sign(0.05) for _ in range(2))
        assert (first != second).mean() < 0.09
        assert (first * second < 0).mean() < 0.002
