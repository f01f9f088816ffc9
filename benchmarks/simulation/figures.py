"""The rates that are measured, each with its target."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from benchmarks.simulation.first_release import first_release_sign
from benchmarks.simulation.trials import MAX_REPEATS, Drawn, Setting, Trials, draw, simulate
from skilleval.analysis.auto_repeats import look_level
from skilleval.analysis.contrast import LEVEL
from skilleval.analysis.regressions import CONFIRMING_REPEATS
from skilleval.analysis.statistics import Difference, across_cases, pooled
from skilleval.analysis.suspect_drops import unseen_repeats

SEED = 5
REDRAWN = 10
# Single figures, and the worst settings when drawn again, get this many times the trials.
MORE = 20
# Passing or failing hides part of a latent correlation: this much leaves 0.3 between the verdicts.
VERDICTS_AT_0_3 = 0.475


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    least: float = 0.0
    most: float = 1.0
    where: str = ""
    aim: float = 1.0
    """Where it is lower than `most`: a rate above it is a stated limit, or within the simulation's error."""

    @property
    def met(self) -> bool:
        return self.least <= self.value <= self.most


def misses(trials: Trials, truth: float, repeats: int | str) -> float:
    """The share of intervals that leave out the truth. With a truth of 0, of false verdicts."""
    if isinstance(repeats, int):
        return _missed(trials.difference(repeats), truth)
    return _missed(trials.sequential(), truth, look_level(MAX_REPEATS))


def _missed(found: Difference, truth: float, level: float = LEVEL) -> float:
    low, high = found.bounds(level)
    return float(((truth < low) | (truth > high)).mean())


def error_rates(
    random: np.random.Generator, settings: Sequence[Setting], repeats: Sequence[int], trials: int
) -> Iterator[Figure]:
    """The worst of many rates is high by luck, so the ten worst are drawn again, far more often."""
    gains = [replace(each, gain=0.3 if each.base < 0.7 else -0.3) for each in settings]
    rates = {}
    for setting in [*settings, *gains]:
        drawn = simulate(random, setting, trials)
        rates |= {(setting, each): misses(drawn, setting.true_delta, each) for each in [*repeats, "auto"]}
    idle = [key for key in rates if not key[0].gain]
    nearly_fixed = [key for key in idle if key[0].near_deterministic]
    groups = [
        ("False verdicts, fixed repeats", [key for key in idle if key[1] != "auto"], 0.05),
        ("False verdicts, repeats=auto", [key for key in idle if key[1] == "auto"], 0.05),
        ("False verdicts, near-deterministic models", nearly_fixed, 0.05),
        ("Intervals that miss the truth", list(rates), 0.07),
    ]
    for name, keys, most in groups:
        again = {
            (setting, each): misses(simulate(random, setting, MORE * trials), setting.true_delta, each)
            for setting, each in sorted(keys, key=rates.__getitem__)[-REDRAWN:]
        }
        worst = max(again, key=again.__getitem__)
        yield Figure(
            f"{name}: mean of {len(keys)} settings", float(np.mean([rates[key] for key in keys])), most=most
        )
        limit = most + simulation_error(most, MORE * trials) if most == 0.05 else most
        yield Figure(
            f"{name}: worst", again[worst], most=limit, aim=most, where=f"{worst[0]}, repeats={worst[1]}"
        )


def simulation_error(rate: float, trials: int) -> float:
    """Three standard errors."""
    return 3 * (rate * (1 - rate) / trials) ** 0.5


def other_null_rates(random: np.random.Generator, trials: int) -> Iterator[Figure]:
    setting, most = Setting(30, 6, 0.5), 0.05 + simulation_error(0.05, trials)
    false = []
    # In parts, to keep the memory low.
    for drawn in (simulate(random, setting, trials // 10, 48) for _ in range(10)):
        used = drawn.stops(48)
        false.append(drawn.difference(used).sign([look_level(repeats) for repeats in used]) != 0)
    yield Figure("False verdicts, repeats=auto with max_repeats=48", np.mean(false), most=most)
    models = [simulate(random, setting, trials) for _ in range(3)]
    fixed = pooled([each.difference(3) for each in models], [1, 1, 2]).sign(LEVEL) != 0
    yield Figure("False verdicts, three models pooled", fixed.mean(), most=most)
    auto = pooled([each.sequential() for each in models], [1, 1, 2]).sign(look_level(MAX_REPEATS)) != 0
    yield Figure("False verdicts, three models pooled, repeats=auto", auto.mean(), most=most)
    unlike = [Setting(3, 4, 0.5, correlation=0.8), Setting(3, 4, 0.99), Setting(3, 4, 0.5, copying=1.0)]
    mixed = pooled([simulate(random, each, trials, 3).difference(3) for each in unlike], [1, 1, 1])
    yield Figure("False verdicts, a noisy, a steady and a copying model pooled", _missed(mixed, 0), most=most)
    for repeats in (2, 3):
        as_one = simulate(random, Setting(3, 6, 0.5, correlation=1.0), trials, repeats)
        name = f"False verdicts where a run passes or fails whole: 3 cases, {repeats} repeats"
        yield Figure(name, misses(as_one, 0, repeats), most=0.09, aim=0.05)


def other_coverage(random: np.random.Generator, trials: int) -> Iterator[Figure]:
    uneven, wider = [], []
    for cases in (3, 10, 30):
        drawn = simulate(random, Setting(cases, 4, 0.5, 0.47), trials)
        for found in (drawn.difference(12, 1), drawn.difference(12, 3)):
            uneven.append(_missed(found, 0.47))
        # Each evaluation draws new cases, where the skill gains or loses up to 0.5 and on average nothing.
        chances = random.random((trials, cases))
        arm, other = (random.random((3, 4, trials, cases)) < chance for chance in (chances, 0.5))
        no_copies = np.zeros((3, trials, cases), bool)
        own = Trials(*(Drawn(each, no_copies, np.ones(4)) for each in (arm, other))).difference(3)
        across = across_cases(arm.mean((0, 1)) - other.mean((0, 1)), own.continuity)
        wider.append(_missed(across, 0))
    yield Figure("Intervals that miss the truth, with unequal repeats: worst", max(uneven), most=0.07)
    yield Figure("Intervals for other prompts that miss the truth: worst", max(wider), most=0.07)


def power(random: np.random.Generator, trials: int) -> Iterator[Figure]:
    ten = simulate(random, Setting(10, 4, 0.4, 0.3, VERDICTS_AT_0_3), trials)
    between = np.mean([np.corrcoef(arm[:, 0].ravel(), arm[:, 1].ravel())[0, 1] for arm in ten.verdicts])
    yield Figure("Correlation between the verdicts of a run, for the gains below", between, least=0.29)
    found_share = (ten.difference(3).sign(LEVEL) > 0).mean()
    yield Figure("A gain of 0.30 found: 10 cases, 3 repeats", found_share, least=0.85)
    five = simulate(random, Setting(5, 4, 0.4, 0.3, VERDICTS_AT_0_3), trials)
    fixed = (five.difference(MAX_REPEATS).sign(LEVEL) > 0).mean()
    used = five.stops()
    auto = (five.difference(used).sign(look_level(MAX_REPEATS)) > 0).mean()
    yield Figure("A gain of 0.30 found: 5 cases, 12 repeats", fixed)
    yield Figure("A gain of 0.30 found: 5 cases, repeats=auto", auto, least=fixed - 0.03)
    yield Figure("Runs that repeats=auto used, of a fixed 12", used.mean() / MAX_REPEATS, most=0.5)
    steady = simulate(random, Setting(4, 4, 0.5, 0.49, spread=3.0), trials, 3).difference(3)
    yield Figure(
        "A gain of 0.37 found on a steady model: 4 cases, 3 repeats", (steady.sign(LEVEL) > 0).mean()
    )


def against_first_release(
    random: np.random.Generator, settings: Sequence[Setting], repeats: Sequence[int], trials: int
) -> Iterator[Figure]:
    """On the same draws. Near-copies are set apart, as that rule found gains there that did not exist."""

    def rates(setting: Setting, count: int, signs: list[int]) -> list[float]:
        drawn = simulate(random, setting, trials, count)
        found = (first_release_sign(drawn, count), drawn.difference(count).sign(LEVEL))
        return [np.isin(each, signs).mean() for each in found]

    ranked = [each for each in settings if each.cases > 2 and each.base == 0.5 and not each.weighted]
    sound = [replace(each, gain=0.3) for each in ranked if each.copying in (0, 1)]
    found = np.array([rates(each, count, [1]) for each in sound for count in repeats])
    before, now = found.mean(axis=0)
    yield Figure(f"A gain found by version 0.1.0: mean of {len(found)} settings", before)
    yield Figure("The same, found today", now, least=before)
    yield Figure("The largest fall in one setting", (found[:, 0] - found[:, 1]).max(), most=0.02)
    before, now = rates(Setting(10, 1, 0.5, copying=0.95), 3, [-1, 1])
    yield Figure("False verdicts of version 0.1.0 where 95% of runs are copies: 10 cases, 3 repeats", before)
    yield Figure("The same today", now, most=0.05 + simulation_error(0.05, trials))


def harmless_edit(random: np.random.Generator, setting: Setting, repeats: int, trials: int) -> np.ndarray:
    """The share blocked, and of cases run again. The skill is useless too, which is the worst case."""
    new, old, baseline = (draw(random, setting, 0.0, trials, unseen_repeats(repeats)[-1]) for _ in range(3))
    fails, rechecked = Trials(new, old).gate(repeats)
    return np.array([(fails | Trials(new, baseline).hurts_twice(repeats)).mean(), rechecked.mean()])


def harmless_edits(
    random: np.random.Generator, settings: Sequence[Setting], repeats: int, trials: int
) -> Iterator[Figure]:
    # On a model that copies itself, an edit that flips a verdict has broken it for good, and is not harmless.
    rates = {each: harmless_edit(random, each, repeats, trials) for each in settings if not each.copying}
    blocked, rechecked = np.mean(list(rates.values()), axis=0)
    highest = sorted(rates, key=lambda setting: rates[setting][0])[-REDRAWN:]
    again = {each: harmless_edit(random, each, repeats, MORE * trials)[0] for each in highest}
    worst, name = max(again, key=again.__getitem__), f"Harmless edits blocked, repeats={repeats}"
    yield Figure(f"{name}: mean of {len(rates)} settings", blocked, most=0.05)
    yield Figure(
        f"{name}: worst", again[worst], most=0.05 + simulation_error(0.05, MORE * trials), where=str(worst)
    )
    if repeats < CONFIRMING_REPEATS:
        yield Figure(f"Cases that a harmless edit sends from {repeats} to 12 repeats", rechecked)


def harmful_edits(random: np.random.Generator, trials: int) -> Iterator[Figure]:
    for before, after in ((0.95, 0.05), (0.9, 0.1), (0.9, 0.5)):
        new, old = (draw(random, Setting(5, 4, before), 0.0, MORE * trials, 12) for _ in range(2))
        new.verdicts[:, 0, :, 0] = random.random(new.verdicts[:, 0, :, 0].shape) < after
        yield Figure(
            f"One assertion of twenty falls from {before} to {after}: caught",
            Trials(new, old).gate()[0].mean(),
        )
    drop = simulate(random, Setting(10, 4, 0.7, -0.2), MORE * trials)
    yield Figure("Every assertion falls from 0.7 to 0.5, 10 cases: caught", drop.gate()[0].mean())


def figures(settings: Sequence[Setting], repeats: Sequence[int], trials: int) -> Iterator[Figure]:
    """Each part starts from the seed, so that a change to one moves no figure of another."""
    random = partial(np.random.default_rng, SEED)
    yield from error_rates(random(), settings, repeats, trials)
    yield from other_null_rates(random(), MORE * trials)
    yield from other_coverage(random(), MORE * trials)
    yield from power(random(), MORE * trials)
    # Under `repeats=auto` a useless skill goes to 12 repeats, so the gate starts from there.
    for first_look in (3, CONFIRMING_REPEATS):
        yield from harmless_edits(random(), settings, first_look, trials)
    yield from harmful_edits(random(), trials)
    yield from against_first_release(random(), settings, repeats, trials)
