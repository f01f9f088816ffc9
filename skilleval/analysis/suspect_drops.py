"""Which drops deserve more repeats.

Suspicion only chooses where to spend. Every failure is decided on the confirming repeats, so a
lax test here costs money and cannot raise the gate's error rate.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from skilleval.analysis.interval_margin import Numbers
from skilleval.analysis.pairing import Pairing
from skilleval.analysis.regressions import CONFIRMING_REPEATS, compare_assertions
from skilleval.analysis.runs import RunResult
from skilleval.analysis.statistics import Difference

SUSPICION_LEVEL = 0.4
# Just over a third: one more failure in three repeats is what chance does all the time.
SUSPECT_DROP = 0.34


def unseen_repeats(used: int) -> range:
    """For a second opinion that owes nothing to the first: up to 12 in all, and at least as many again."""
    return range(used + 1, max(CONFIRMING_REPEATS, 2 * used) + 1)


def is_suspect_mean(difference: Difference) -> Numbers:
    return np.asarray(difference.sign(SUSPICION_LEVEL) < 0)


def is_suspect_rate(rate: ArrayLike, rate_before: ArrayLike) -> Numbers:
    return np.asarray(np.subtract(rate_before, rate) > SUSPECT_DROP)


def suspects_mean(runs: Sequence[RunResult], arm: str, other: str, weights: Mapping[str, float]) -> bool:
    pairing = Pairing(runs, arm, other, weights)
    return bool(pairing and is_suspect_mean(pairing.difference()))


def suspect_cases(runs: Sequence[RunResult], arm: str, other: str) -> set[tuple[str, str]]:
    """The (model, case) pairs in which some assertion may have regressed."""
    return {
        (each.model, each.case)
        for each in compare_assertions(runs, arm, other)
        if is_suspect_rate(np.divide(*each.after), np.divide(*each.before))
    }
