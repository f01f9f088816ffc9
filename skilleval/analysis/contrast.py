"""One arm against another: the delta, its interval and what that is evidence of."""

from collections.abc import Mapping, Sequence

import numpy as np

from skilleval.analysis.benchmark import Contrast, Evidence, Interval
from skilleval.analysis.numbers import tidy
from skilleval.analysis.pairing import Pairing
from skilleval.analysis.runs import RunResult
from skilleval.analysis.statistics import Difference, across_cases

LEVEL = 0.05


def contrast(
    runs: Sequence[RunResult],
    arm: str,
    other: str,
    weights: Mapping[str, float] | None = None,
    level: float = LEVEL,
) -> Contrast | None:
    """`arm` minus `other`, or None where no case has a graded run in both.

    `weights` are by model. `level` is two-sided: 0.10 makes each end a one-sided 95% bound.
    """
    pairing = Pairing(runs, arm, other, weights)
    return as_contrast(pairing.difference(), level) if pairing else None


def as_contrast(difference: Difference, level: float) -> Contrast:
    low, high = _interval(difference, level)
    evidence: Evidence = "helps" if low > 0 else "hurts" if high < 0 else "inconclusive"
    return Contrast(tidy(float(difference.delta)), (low, high), evidence)


def wider_interval(pairing: Pairing, level: float) -> Interval:
    """For other prompts like these. Never narrower than the interval for these cases."""
    own = pairing.difference()
    first, second = pairing.case_means(pairing.arm), pairing.case_means(pairing.other)
    across = across_cases(np.array([first[case] - second[case] for case in first]), own.continuity)
    lows, highs = zip(_interval(own, level), _interval(across, level), strict=True)
    return min(lows), max(highs)


def _interval(difference: Difference, level: float) -> Interval:
    low, high = map(float, difference.bounds(level))
    return tidy(max(low, -1)), tidy(min(high, 1))
