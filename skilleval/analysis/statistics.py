"""The interval and the regression test, on bare arrays.

Cases lie along the last axis. Any axes before it are separate evaluations, so a simulation runs
thousands of them through this very code at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaln, stdtrit

Numbers = NDArray[Any]

# The largest variance of a pass rate. One imagined run with it keeps a lucky streak from looking certain.
PSEUDO_VARIANCE = 0.25
_FLOAT_NOISE = 1e-12


@dataclass(frozen=True)
class Sample:
    """One arm on one model, case by case."""

    means: Numbers
    squares: Numbers
    """The sum of squared deviations of a case's runs from its mean."""
    runs: Numbers
    verdicts: Numbers


@dataclass(frozen=True)
class Difference:
    """One arm's mean minus another's, with what its interval is made from."""

    delta: Numbers
    variance: Numbers
    freedom: Numbers
    continuity: Numbers
    """Half of what one verdict can move the delta: pass rates come in steps, and t does not."""

    def half_width(self, level: ArrayLike) -> Numbers:
        critical = stdtrit(self.freedom, 1 - np.asarray(level) / 2)
        return np.asarray(critical * np.sqrt(self.variance) + self.continuity)

    def sign(self, level: ArrayLike) -> Numbers:
        """1 where the interval lies above 0, -1 where it lies below, else 0."""
        return np.asarray(np.sign(self.delta) * (np.abs(self.delta) > self.half_width(level)))


def varies(arm: Sample, other: Sample) -> Numbers:
    """Whether both arms have repeats, and some result differs between them. If none does, they are copies."""
    repeated = (arm.runs > 1).any(axis=-1) & (other.runs > 1).any(axis=-1)
    return np.asarray(repeated & ((arm.squares + other.squares).sum(axis=-1) > _FLOAT_NOISE))


def difference(arm: Sample, other: Sample) -> Difference:
    """The delta on these cases, if run again."""
    sampled = varies(arm, other)
    # Copies move together, so they make the steps no finer than one repeat does.
    counts = [np.where(sampled[..., None], each.verdicts, each.verdicts / each.runs) for each in (arm, other)]
    continuity = 0.5 / np.minimum(*(count.sum(axis=-1) for count in counts))
    across = across_cases(arm.means - other.means, continuity)
    variance, freedom = _within_cases(arm, other)
    return Difference(
        across.delta,
        np.where(sampled, variance, across.variance),
        np.where(sampled, freedom, across.freedom),
        continuity,
    )


def _within_cases(*arms: Sample) -> tuple[Numbers, Numbers]:
    """The delta's variance and degrees of freedom, from how runs differ within a case.

    With equal repeats this is the pooled variance. With unequal ones, pooling would let a steady arm
    with many runs vouch for a noisy arm with few, so each keeps its own and half of the imagined run.
    """
    freedoms = [(arm.runs - 1).sum(axis=-1) + 0.5 for arm in arms]
    loads = [(1 / arm.runs).sum(axis=-1) / arm.runs.shape[-1] ** 2 for arm in arms]
    parts = list(zip(arms, loads, freedoms, strict=True))
    variance = sum(
        load * (arm.squares.sum(axis=-1) + PSEUDO_VARIANCE / 2) / free for arm, load, free in parts
    )
    return np.asarray(variance), np.asarray(sum(loads) ** 2 / sum(load**2 / free for _, load, free in parts))


def across_cases(deltas: Numbers, continuity: Numbers) -> Difference:
    """The delta with the cases as the sample."""
    cases = deltas.shape[-1]
    variance = (deltas.var(axis=-1) * cases + 2 * PSEUDO_VARIANCE) / cases**2
    return Difference(deltas.mean(axis=-1), variance, np.asarray(cases), continuity)


def pooled(differences: Sequence[Difference], weights: Sequence[float]) -> Difference:
    """The weighted mean over models, with Welch and Satterthwaite's degrees of freedom."""
    parts = list(zip(np.divide(weights, sum(weights)), differences, strict=True))
    variance = np.sum([share**2 * part.variance for share, part in parts], axis=0)
    spread = np.sum([(share**2 * part.variance) ** 2 / part.freedom for share, part in parts], axis=0)
    return Difference(
        np.sum([share * part.delta for share, part in parts], axis=0),
        variance,
        variance**2 / spread,
        np.max([share * part.continuity for share, part in parts], axis=0),
    )


def drop_probability(
    passed: ArrayLike, graded: ArrayLike, other_passed: ArrayLike, other_graded: ArrayLike
) -> Numbers:
    """Fisher's one-sided p: the chance of so few passes in the first arm, were both arms alike.

    Summed here because importing scipy.stats for it would add a second to every build.
    """
    passed, graded, other_passed, other_graded = (
        np.asarray(counts)[..., None] for counts in (passed, graded, other_passed, other_graded)
    )
    passes = passed + other_passed
    fewer = np.arange(passed.max(initial=0) + 1)
    ways = _log_choose(graded, fewer) + _log_choose(other_graded, passes - fewer)
    chances = np.exp(ways - _log_choose(graded + other_graded, passes))
    return np.asarray(np.where(fewer <= passed, chances, 0).sum(axis=-1))


def _log_choose(total: Numbers, chosen: Numbers) -> Numbers:
    return np.asarray(gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1))
