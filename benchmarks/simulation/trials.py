"""Simulated skills, and the product's decisions about them."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from skilleval.analysis.auto_repeats import look_level, looks
from skilleval.analysis.contrast import LEVEL
from skilleval.analysis.regressions import CONFIRMING_REPEATS, REGRESSION_LEVEL
from skilleval.analysis.statistics import Difference, Sample, difference, drop_probability
from skilleval.analysis.suspect_drops import is_suspect_mean, is_suspect_rate, unseen_repeats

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
    copying: float = 0.0
    """The chance that a run copies its case's usual answer word for word. The arms are still drawn apart."""
    weighted: bool = False
    """The first assertion weighs five times as much as each other."""

    def chances(self, gain: float) -> np.ndarray:
        offsets = self.spread * ndtri((np.arange(self.cases) + 0.5) / self.cases)
        return ndtr(ndtri(self.base + gain) + offsets)

    @property
    def near_deterministic(self) -> bool:
        return 0 < self.copying < 1 or self.spread >= 3

    @property
    def true_delta(self) -> float:
        return float((self.chances(self.gain) - self.chances(0)).mean())


@dataclass(frozen=True)
class Drawn:
    """One arm."""

    verdicts: np.ndarray
    """By repeat, assertion, trial and case."""
    copies: np.ndarray
    """By repeat, trial and case: whether the run has the usual wording. Every other wording is new."""
    weights: np.ndarray

    def __getitem__(self, repeats: slice) -> "Drawn":
        return Drawn(self.verdicts[repeats], self.copies[repeats], self.weights)

    @cached_property
    def rates(self) -> np.ndarray:
        return np.einsum("ratc,a->rtc", self.verdicts, self.weights / self.weights.sum())

    def sample(self, repeats: ArrayLike, longest: int) -> Sample:
        """The first `repeats`, which may be a number for each trial."""
        cases = self.copies.shape[-1]
        present = (np.arange(longest)[:, None, None] < np.reshape(repeats, (-1, 1))).repeat(cases, axis=-1)
        commonest = np.maximum((self.copies[:longest] & present).sum(axis=0), 1)
        verdicts = np.full(cases, self.weights.sum() / self.weights.max())
        return Sample(self.rates[:longest], present, verdicts, present.sum(axis=0) - commonest)


def draw(random: np.random.Generator, setting: Setting, gain: float, trials: int, repeats: int) -> Drawn:
    drawn = 1 if setting.copying == 1 else repeats + 1
    scores = random.standard_normal((drawn, setting.assertions, trials, setting.cases), dtype=np.float32)
    scores *= (1 - setting.correlation) ** 0.5
    scores += setting.correlation**0.5 * random.standard_normal((drawn, 1, *scores.shape[2:]), np.float32)
    verdicts = scores < ndtri(setting.chances(gain)).astype(np.float32)
    copies = random.random((repeats, trials, setting.cases), dtype=np.float32) < setting.copying
    weights = np.array([5.0 if setting.weighted else 1.0] + [1.0] * (setting.assertions - 1))
    return Drawn(np.where(copies[:, None], verdicts[0], verdicts[-repeats:]), copies, weights)


class Trials:
    """Two arms, of which any first few repeats can be looked at."""

    def __init__(self, arm: Drawn, other: Drawn) -> None:
        self.arms = (arm, other)
        self.verdicts = (arm.verdicts, other.verdicts)

    def difference(self, repeats: ArrayLike, other_repeats: int | None = None) -> Difference:
        arm, other = self.arms
        longest = int(np.max(repeats))
        return difference(arm.sample(repeats, longest), other.sample(other_repeats or repeats, longest))

    def stops(self, max_repeats: int = MAX_REPEATS) -> np.ndarray:
        """The repeats that `repeats=auto` uses."""
        *early, last = looks(max_repeats)
        return np.select([self.difference(n).sign(look_level(n)) != 0 for n in early], early, last)

    def sequential(self) -> Difference:
        return self.difference(self.stops())

    def hurts_twice(self, repeats: int) -> np.ndarray:
        """Whether `gate against=` fails the first arm for doing worse than the baseline."""
        unseen = Trials(*(each[repeats:] for each in self.arms)).difference(len(unseen_repeats(repeats)))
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


KINDS = (
    *({"correlation": each} for each in (0.0, 0.3, 0.8)),
    # At 3, the wording is always new, but most cases nearly always pass or nearly always fail.
    *({"spread": each} for each in (1.0, 3.0)),
    *({"copying": each} for each in (0.95, 0.99, 1.0)),
    {"weighted": True},
)


def grid(cases: Sequence[int], assertions: Sequence[int], bases: Sequence[float]) -> Iterator[Setting]:
    for size, base, kind in itertools.product(itertools.product(cases, assertions), bases, KINDS):
        yield Setting(*size, base, **kind)
