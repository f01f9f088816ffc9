"""Intervals for shares, and agreement between two graders."""

import math

from skilleval.analysis.benchmark import Interval
from skilleval.analysis.numbers import tidy

_Z_95 = 1.959964


def wilson(successes: float, total: float) -> Interval:
    """Wilson's 95% interval for a share. With nothing counted, any share is possible."""
    if not total:
        return 0.0, 1.0
    centre = successes + _Z_95**2 / 2
    spread = _Z_95 * math.sqrt(successes * (total - successes) / total + _Z_95**2 / 4)
    return tidy((centre - spread) / (total + _Z_95**2)), tidy((centre + spread) / (total + _Z_95**2))


def exact_interval(successes: float, total: float) -> Interval:
    """Clopper and Pearson's, for a share that decides something. Wilson's takes 4 of 4 for a preference."""
    from scipy.special import betaincinv

    failures = total - successes
    low = betaincinv(successes, failures + 1, 0.025) if successes > 0 else 0
    high = betaincinv(successes + 1, failures, 0.975) if failures > 0 else 1
    return tidy(low), tidy(high)


def share(part: float, total: float) -> float | None:
    return tidy(part / total) if total else None


def kappa(pairs: list[tuple[bool, bool]]) -> float | None:
    """Cohen's kappa. None where both graders only ever said the same one thing."""
    if not pairs:
        return None
    first, second = (sum(answers) / len(pairs) for answers in zip(*pairs, strict=True))
    by_chance = first * second + (1 - first) * (1 - second)
    agreed = sum(one == other for one, other in pairs) / len(pairs)
    return share(agreed - by_chance, 1 - by_chance)
