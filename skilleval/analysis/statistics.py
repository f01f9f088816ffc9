"""The interval and the regression test, on bare arrays.

Cases lie along the last axis, and a case's repeats along the first. Any axes between are separate
evaluations, so a simulation runs thousands of them through this very code at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, stdtrit

from skilleval.analysis.interval_margin import Numbers, Scatter

# The largest variance of a pass rate. One imagined run with it keeps a lucky streak from looking certain.
PSEUDO_VARIANCE = 0.25
# The shares of newly worded runs up to which a model only copies itself, and from which it samples.
COPYING, SAMPLING = 0.08, 0.16


@dataclass(frozen=True)
class Sample:
    """One arm on one model."""

    rates: Numbers
    """Each run's pass rate."""
    present: Numbers
    """False where a case has fewer runs than the first axis is long."""
    verdicts: Numbers
    """By case: how many verdicts a run has, counted in units of the weightiest."""
    reworded: Numbers
    """By case: the runs that are not its commonest output, word for word."""

    @cached_property
    def runs(self) -> Numbers:
        return np.asarray(self.present.sum(axis=0))

    @cached_property
    def means(self) -> Numbers:
        return np.asarray((self.rates * self.present).sum(axis=0) / self.runs)


@dataclass(frozen=True)
class _Noise:
    """One source of a delta's variance."""

    scatter: Scatter
    freedom: Numbers
    size: Numbers
    """The variance if a run's were 1. Degrees of freedom follow it, so that no verdict can move them."""
    weight: Numbers


@dataclass(frozen=True)
class Difference:
    """One arm's mean minus another's, with what its interval is made from."""

    delta: Numbers
    noises: tuple[_Noise, ...]
    continuity: Numbers
    """Half of what one verdict can move the delta: pass rates come in steps, and t does not."""

    @property
    def variance(self) -> Numbers:
        return np.asarray(sum(each.weight * each.scatter.variance() for each in self.noises))

    def critical(self, level: ArrayLike) -> Numbers:
        """t, on Welch and Satterthwaite's degrees of freedom."""
        total = sum(each.weight * each.size for each in self.noises)
        spread = sum((each.weight * each.size) ** 2 / each.freedom for each in self.noises)
        return np.asarray(stdtrit(total**2 / spread, 1 - np.asarray(level) / 2))

    def bounds(self, level: ArrayLike) -> tuple[Numbers, Numbers]:
        """Neither rises when a run of the first arm gets worse, or one of the second better."""
        critical = self.critical(level)
        below = sum(each.weight * each.scatter.margin(critical) ** 2 for each in self.noises)
        above = sum(each.weight * each.scatter.mirrored().margin(critical) ** 2 for each in self.noises)
        return self.delta - np.sqrt(below) - self.continuity, self.delta + np.sqrt(above) + self.continuity

    def sign(self, level: ArrayLike) -> Numbers:
        """1 where the interval lies above 0, -1 where it lies below, else 0."""
        low, high = self.bounds(level)
        return np.asarray(np.subtract(low > 0, high < 0, dtype=int))


def copying(arm: Sample, other: Sample) -> Numbers:
    """From 0, where repeats are samples, to 1, where they are copies or there are none.

    It goes by the arm that varies more, since a skill may itself make the answers alike. One new wording
    is overlooked, so that no single run turns copies into samples.
    """
    shares = [(each.reworded.sum(axis=-1) - 1) / each.runs.sum(axis=-1) for each in (arm, other)]
    repeated = (arm.runs > 1).any(axis=-1) & (other.runs > 1).any(axis=-1)
    return np.where(repeated, np.interp(np.maximum(*shares), (COPYING, SAMPLING), (1, 0)), 1)


def varies(arm: Sample, other: Sample) -> Numbers:
    """Whether more repeats would tell anything new."""
    return np.asarray(copying(arm, other) < 1)


def difference(arm: Sample, other: Sample) -> Difference:
    """The delta on these cases, if run again. Where repeats are copies, only the cases are samples."""
    copied = copying(arm, other)
    # Copies move together, so they make the steps no finer than one repeat does.
    coarse = 0.5 / np.minimum(*(each.verdicts.sum(axis=-1) for each in (arm, other)))
    fine = 0.5 / np.minimum(*((each.verdicts * each.runs).sum(axis=-1) for each in (arm, other)))
    across = across_cases(arm.means - other.means, copied * coarse + (1 - copied) * fine)
    noises = [replace(across.noises[0], weight=copied)] if copied.any() else []
    if (copied < 1).any():
        noises.append(_within_cases(arm, other, 1 - copied))
    return replace(across, noises=tuple(noises))


def _within_cases(arm: Sample, other: Sample, weight: Numbers) -> _Noise:
    """From how runs differ within a case.

    With equal repeats this is the pooled variance. With unequal ones, pooling would let a steady arm
    with many runs vouch for a noisy arm with few, so each keeps its own and half of the imagined run.
    """
    cases = arm.runs.shape[-1]
    runs = np.stack([arm.runs, other.runs])
    freedoms, sizes = (runs - 1).sum(axis=-1) + 0.5, (1 / runs).sum(axis=-1) / cases**2
    loads = sizes / freedoms
    scatter = Scatter(
        values=np.concatenate([arm.rates, -other.rates], axis=-1),
        present=np.concatenate([arm.present, other.present], axis=-1),
        slope=1 / (cases * np.concatenate(runs, axis=-1)),
        load=np.moveaxis(loads, 0, -1).repeat(cases, axis=-1),
        imagined=loads.sum(axis=0) * PSEUDO_VARIANCE / 2,
        least=loads.sum(axis=0) * (PSEUDO_VARIANCE + _one_slip(arm, other)) / 2,
    )
    size = sizes.sum(axis=0)
    return _Noise(scatter, size**2 / (sizes * loads).sum(axis=0), size, weight)


def _one_slip(arm: Sample, other: Sample) -> Numbers:
    """The squared deviations if just one verdict had differed, which runs that agree by luck would hide.

    With two cases of two repeats, luck agrees so often that the slip is of a whole run.
    """
    repeats = np.minimum(arm.runs.max(axis=-1), other.runs.max(axis=-1))
    verdicts = np.minimum(arm.verdicts.mean(axis=-1), other.verdicts.mean(axis=-1))
    return np.asarray(
        (1 - 1 / repeats) / np.where((repeats > 2) | (arm.runs.shape[-1] > 2), verdicts, 1) ** 2
    )


def across_cases(deltas: Numbers, continuity: Numbers) -> Difference:
    """The delta with the cases as the sample."""
    cases = np.asarray(deltas.shape[-1])
    values = np.moveaxis(deltas, -1, 0)[..., None]
    present = np.ones((len(values),) + (1,) * deltas.ndim, bool)
    scatter = Scatter(values, present, 1 / cases, 1 / cases**2, 2 * PSEUDO_VARIANCE / cases**2)
    return Difference(deltas.mean(axis=-1), (_Noise(scatter, cases, 2 / cases, np.ones(())),), continuity)


def pooled(differences: Sequence[Difference], weights: Sequence[float]) -> Difference:
    """The weighted mean over models."""
    parts = list(zip(np.divide(weights, sum(weights)), differences, strict=True))
    return Difference(
        np.sum([share * part.delta for share, part in parts], axis=0),
        tuple(replace(each, weight=share**2 * each.weight) for share, part in parts for each in part.noises),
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
