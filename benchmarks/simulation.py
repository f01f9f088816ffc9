"""How often the verdicts are wrong, on simulated skills whose true effect is known.

    python benchmarks/simulation.py [--trials N]

It draws pass-or-fail verdicts and hands them to the product's own statistics, thousands of
evaluations at a time. It exits 1 if a target is missed.
"""

import argparse
import itertools
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from skilleval.analysis.contrast import LEVEL
from skilleval.analysis.regressions import CONFIRMING_REPEATS, REGRESSION_LEVEL
from skilleval.analysis.statistics import Difference, Sample, difference, drop_probability, pooled
from skilleval.analysis.stopping import look_level, looks
from skilleval.analysis.suspicion import is_suspect_mean, is_suspect_rate

SEED = 5
MAX_REPEATS = 12


@dataclass(frozen=True)
class Setting:
    cases: int
    assertions: int
    base: float
    gain: float = 0.0
    correlation: float = 0.3
    """Between the latent normal scores of one run's assertions."""
    spread: float = 0.0
    """How much cases differ in difficulty: a standard deviation on the probit scale."""
    deterministic: bool = False
    """Every repeat is a copy of the first, while the arms are still drawn apart."""

    def chances(self, gain: float) -> np.ndarray:
        offsets = self.spread * ndtri((np.arange(self.cases) + 0.5) / self.cases)
        return ndtr(ndtri(self.base + gain) + offsets)

    @property
    def true_delta(self) -> float:
        return float((self.chances(self.gain) - self.chances(0)).mean())


def draw(random: np.random.Generator, setting: Setting, gain: float, trials: int, repeats: int) -> np.ndarray:
    """Verdicts by repeat, assertion, trial and case."""
    drawn = 1 if setting.deterministic else repeats
    scores = random.standard_normal((drawn, setting.assertions, trials, setting.cases), dtype=np.float32)
    scores *= (1 - setting.correlation) ** 0.5
    scores += setting.correlation**0.5 * random.standard_normal((drawn, 1, *scores.shape[2:]), np.float32)
    verdicts = scores < ndtri(setting.chances(gain)).astype(np.float32)
    return np.broadcast_to(verdicts, (repeats, *verdicts.shape[1:]))


class Trials:
    """Two arms, of which any first few repeats can be looked at."""

    def __init__(self, arm: np.ndarray, other: np.ndarray) -> None:
        self.verdicts = (arm, other)
        self._rates = [verdicts.sum(axis=1, dtype=np.uint8) / verdicts.shape[1] for verdicts in self.verdicts]

    def difference(self, repeats: int) -> Difference:
        runs = np.full(self._rates[0].shape[-1], repeats)
        verdicts = runs * self.verdicts[0].shape[1]
        seen = [rates[:repeats] for rates in self._rates]
        return difference(*(Sample(each.mean(0), each.var(0) * repeats, runs, verdicts) for each in seen))

    def sequential(self, max_repeats: int = MAX_REPEATS) -> tuple[Difference, np.ndarray]:
        """The difference where `repeats=auto` stops, and the repeats that it used."""
        steps = looks(max_repeats)
        found = [self.difference(repeats) for repeats in steps]
        settled = np.array([each.sign(look_level(n)) != 0 for n, each in zip(steps, found, strict=True)])
        settled[-1] = True
        stop = settled.argmax(axis=0)
        fields = zip(*(vars(each).values() for each in found), strict=True)
        return Difference(*(np.choose(stop, field) for field in fields)), np.array(steps)[stop]

    def gate(self, repeats: int = 3) -> tuple[np.ndarray, np.ndarray]:
        """Whether `gate against=` fails the first arm, and the share of cases that it runs again."""
        whole_suite = is_suspect_mean(self.difference(repeats))
        suspects = is_suspect_rate(*(each[:repeats].mean(0) for each in self.verdicts)).any(axis=0)
        rechecked = suspects | whole_suite[:, None]
        counts = np.arange(CONFIRMING_REPEATS + 1)
        table = drop_probability(counts[:, None], CONFIRMING_REPEATS, counts, CONFIRMING_REPEATS)
        chances = table[*(each[:CONFIRMING_REPEATS].sum(0) for each in self.verdicts)]
        regressed = (chances * chances[:, 0].size < REGRESSION_LEVEL).any(axis=0) & rechecked
        hurts = whole_suite & (self.difference(CONFIRMING_REPEATS).sign(LEVEL) < 0)
        return hurts | regressed.any(axis=-1), rechecked.mean(axis=-1)


def simulate(
    random: np.random.Generator, setting: Setting, trials: int, repeats: int = MAX_REPEATS
) -> Trials:
    return Trials(*(draw(random, setting, gain, trials, repeats) for gain in (setting.gain, 0.0)))


def grid(cases: Sequence[int], assertions: Sequence[int], bases: Sequence[float]) -> Iterator[Setting]:
    kinds = [(0.0, 0.0, False), (0.3, 0.0, False), (0.8, 0.0, False), (0.3, 1.0, False), (0.3, 0.0, True)]
    for size, base, kind in itertools.product(itertools.product(cases, assertions), bases, kinds):
        yield Setting(*size, base, 0.0, *kind)


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    least: float = 0.0
    most: float = 1.0
    where: str = ""

    @property
    def met(self) -> bool:
        return self.least <= self.value <= self.most


def misses(trials: Trials, truth: float, repeats: int | str) -> float:
    """The share of intervals that leave out the truth. With a truth of 0, of false verdicts."""
    if isinstance(repeats, int):
        found, level = trials.difference(repeats), LEVEL
    else:
        found, level = trials.sequential()[0], look_level(MAX_REPEATS)
    return float((np.abs(found.delta - truth) > found.half_width(level)).mean())


def error_rates(
    random: np.random.Generator, settings: Sequence[Setting], repeats: Sequence[int], trials: int
) -> Iterator[Figure]:
    """The worst of many rates is high by luck, so the ten worst are drawn again, ten times as often."""
    gains = [replace(each, gain=0.3 if each.base < 0.7 else -0.3) for each in settings]
    rates = {}
    for setting in [*settings, *gains]:
        drawn = simulate(random, setting, trials)
        rates |= {(setting, each): misses(drawn, setting.true_delta, each) for each in [*repeats, "auto"]}
    fixed = [key for key in rates if key[1] != "auto"]
    groups = [
        ("False verdicts, fixed repeats", [key for key in fixed if not key[0].gain], 0.05),
        ("False verdicts, repeats=auto", [(each, "auto") for each in settings], 0.05),
        ("Intervals that miss the truth", list(rates), 0.07),
    ]
    for name, keys, most in groups:
        again = {
            (setting, each): misses(simulate(random, setting, 10 * trials), setting.true_delta, each)
            for setting, each in sorted(keys, key=rates.__getitem__)[-10:]
        }
        worst = max(again, key=again.__getitem__)
        yield Figure(
            f"{name}: mean of {len(keys)} settings", float(np.mean([rates[key] for key in keys])), most=most
        )
        limit = most + simulation_error(most, 10 * trials) if most == 0.05 else most
        yield Figure(f"{name}: worst", again[worst], most=limit, where=f"{worst[0]}, repeats={worst[1]}")


def simulation_error(rate: float, trials: int) -> float:
    """Three standard errors."""
    return 3 * (rate * (1 - rate) / trials) ** 0.5


def other_null_rates(random: np.random.Generator, trials: int) -> Iterator[Figure]:
    setting, most = Setting(30, 6, 0.5), 0.05 + simulation_error(0.05, trials)
    found, used = simulate(random, setting, trials, 48).sequential(48)
    false = found.sign([look_level(repeats) for repeats in used]) != 0
    yield Figure("False verdicts, repeats=auto with max_repeats=48", false.mean(), most=most)
    models = [simulate(random, setting, trials) for _ in range(3)]
    fixed = pooled([each.difference(3) for each in models], [1, 1, 2]).sign(LEVEL) != 0
    yield Figure("False verdicts, three models pooled", fixed.mean(), most=most)
    auto = pooled([each.sequential()[0] for each in models], [1, 1, 2]).sign(look_level(MAX_REPEATS)) != 0
    yield Figure("False verdicts, three models pooled, repeats=auto", auto.mean(), most=most)


def power(random: np.random.Generator, trials: int) -> Iterator[Figure]:
    ten = simulate(random, Setting(10, 4, 0.4, 0.3), trials).difference(3)
    yield Figure("A gain of 0.30 found: 10 cases, 3 repeats", (ten.sign(LEVEL) > 0).mean(), least=0.85)
    five = simulate(random, Setting(5, 4, 0.4, 0.3), trials)
    fixed = (five.difference(MAX_REPEATS).sign(LEVEL) > 0).mean()
    found, used = five.sequential()
    auto = (found.sign(look_level(MAX_REPEATS)) > 0).mean()
    yield Figure("A gain of 0.30 found: 5 cases, 12 repeats", fixed)
    yield Figure("A gain of 0.30 found: 5 cases, repeats=auto", auto, least=fixed - 0.03)
    yield Figure("Runs that repeats=auto used, of a fixed 12", used.mean() / MAX_REPEATS, most=0.5)


def harmless_edit(random: np.random.Generator, setting: Setting, trials: int) -> tuple[float, float]:
    """The share blocked, and of cases run again. The skill is useless too, which is the worst case."""
    new, old, baseline = (draw(random, setting, 0.0, trials, CONFIRMING_REPEATS) for _ in range(3))
    fails, rechecked = Trials(new, old).gate()
    plain = Trials(new, baseline)
    hurts = (plain.difference(3).sign(LEVEL) < 0) & (plain.difference(CONFIRMING_REPEATS).sign(LEVEL) < 0)
    return float((fails | hurts).mean()), float(rechecked.mean())


def gate_rates(random: np.random.Generator, settings: Sequence[Setting], trials: int) -> Iterator[Figure]:
    # On a deterministic model an edit that flips a verdict has broken it for good, and is not harmless.
    rates = {each: harmless_edit(random, each, trials) for each in settings if not each.deterministic}
    blocked, rechecked = np.mean(list(rates.values()), axis=0)
    again = {
        each: harmless_edit(random, each, 10 * trials)[0]
        for each in sorted(rates, key=rates.__getitem__)[-10:]
    }
    worst = max(again, key=again.__getitem__)
    yield Figure(f"Harmless edits blocked: mean of {len(rates)} settings", blocked, most=0.05)
    yield Figure("Harmless edits blocked: worst", again[worst], most=0.05, where=str(worst))
    yield Figure("Cases that a harmless edit sends to 12 repeats", rechecked)
    for before, after in ((0.95, 0.05), (0.9, 0.1), (0.9, 0.5)):
        new, old = (draw(random, Setting(5, 4, before), 0.0, 10 * trials, 12).copy() for _ in range(2))
        new[:, 0, :, 0] = random.random(new[:, 0, :, 0].shape) < after
        yield Figure(
            f"One assertion of twenty falls from {before} to {after}: caught",
            Trials(new, old).gate()[0].mean(),
        )
    drop = simulate(random, Setting(10, 4, 0.7, -0.2), 10 * trials)
    yield Figure("Every assertion falls from 0.7 to 0.5, 10 cases: caught", drop.gate()[0].mean())


def figures(settings: Sequence[Setting], repeats: Sequence[int], trials: int) -> Iterator[Figure]:
    random = np.random.default_rng(SEED)
    yield from error_rates(random, settings, repeats, trials)
    yield from other_null_rates(random, 5 * trials)
    yield from power(random, 10 * trials)
    yield from gate_rates(random, settings, trials)


def main() -> int:
    parser = argparse.ArgumentParser(description="Measure the error rates of skilleval's verdicts.")
    parser.add_argument("--trials", type=int, default=2000, help="evaluations for each setting")
    settings = list(grid((2, 3, 5, 10, 30), (1, 2, 4, 6), (0.1, 0.3, 0.5, 0.7, 0.9)))
    missed = False
    for figure in figures(settings, (1, 2, 3, 5, 10), parser.parse_args().trials):
        print(
            f"{figure.value:7.2%}  {'ok    ' if figure.met else 'MISSED'}  {figure.name}  {figure.where}",
            flush=True,
        )
        missed |= not figure.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
