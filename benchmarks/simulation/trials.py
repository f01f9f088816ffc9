"""Simulated skills, and the product's decisions about them."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from skilleval.analysis.contrast import LEVEL
from skilleval.analysis.regressions import CONFIRMING_REPEATS, REGRESSION_LEVEL
from skilleval.analysis.statistics import Difference, Sample, difference, drop_probability
from skilleval.analysis.stopping import look_level, looks
from skilleval.analysis.suspicion import is_suspect_mean, is_suspect_rate, unseen_repeats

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

    def difference(self, repeats: int, other_repeats: int | None = None) -> Difference:
        arm, other = self._rates
        return difference(self._sample(arm[:repeats]), self._sample(other[: other_repeats or repeats]))

    def _sample(self, rates: np.ndarray) -> Sample:
        runs = np.full(rates.shape[-1], len(rates))
        return Sample(rates.mean(0), rates.var(0) * runs, runs, runs * self.verdicts[0].shape[1])

    def sequential(self, max_repeats: int = MAX_REPEATS) -> tuple[Difference, np.ndarray]:
        """The difference where `repeats=auto` stops, and the repeats that it used."""
        steps = looks(max_repeats)
        found = [self.difference(repeats) for repeats in steps]
        settled = np.array([each.sign(look_level(n)) != 0 for n, each in zip(steps, found, strict=True)])
        settled[-1] = True
        stop = settled.argmax(axis=0)
        fields = zip(*(vars(each).values() for each in found), strict=True)
        return Difference(*(np.choose(stop, field) for field in fields)), np.array(steps)[stop]

    def hurts_twice(self, repeats: int) -> np.ndarray:
        """Whether `gate against=` fails the first arm for doing worse than the baseline."""
        unseen = Trials(*(each[repeats:] for each in self.verdicts)).difference(len(unseen_repeats(repeats)))
        return (self.difference(repeats).sign(LEVEL) < 0) & (unseen.sign(LEVEL) < 0)

    def gate(self, repeats: int = 3) -> tuple[np.ndarray, np.ndarray]:
        """Whether `gate against=` fails the first arm as an edit, and the share of cases run again."""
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
