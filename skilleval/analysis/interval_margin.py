"""The margin of a t interval, made monotone.

A plain t bound can rise when a result gets worse, because the results then scatter less. So the bound
here is the best plain bound of any results that are nowhere better than the real ones. Only a result far
above the rest of its group makes the two differ.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[Any]


@dataclass(frozen=True)
class Scatter:
    """Results in groups. A group's members lie along the first axis, and the groups along the last."""

    values: Numbers
    present: Numbers
    """False where a group has fewer members than the largest."""
    slope: Numbers
    """By group: what the estimate gains when one member rises by 1."""
    load: Numbers
    """By group: what the estimate's variance gains from a squared deviation of 1."""
    imagined: Numbers
    """Added to the variance."""
    least: Numbers | float = 0.0
    """The variance is never taken to be less."""

    def mirrored(self) -> "Scatter":
        return replace(self, values=-self.values)

    def variance(self) -> Numbers:
        return np.maximum(self._centres_and_variance(self.present)[1], self.least)

    def margin(self, critical: Numbers) -> Numbers:
        """How far the lower bound lies below the estimate.

        A result more than `reach` standard errors above its group's mean widens the margin by more than
        it lifts the estimate, so it is capped there. That lowers the caps, which may catch more results.
        """
        reach = self.slope / self.load / np.asarray(critical)[..., None]
        members, kept = self.present.sum(axis=0), self.present
        while True:
            centres, variance = self._centres_and_variance(kept)
            # Capped results count in the mean and the variance at their cap; this solves for all three.
            stretch = members / kept.sum(axis=0)
            error = np.sqrt(variance / (1 - (self.load * reach**2 * members * (stretch - 1)).sum(axis=-1)))
            excess = self.values - (centres + reach * stretch * error[..., None])
            if not (kept & (excess > 0)).any():
                given_up = (excess * (self.present & ~kept)).sum(axis=0)
                margin = critical * error + (self.slope * given_up).sum(axis=-1)
                return np.asarray(np.maximum(margin, critical * np.sqrt(self.least)))
            kept = kept & (excess <= 0)

    def _centres_and_variance(self, chosen: Numbers) -> tuple[Numbers, Numbers]:
        centres = (self.values * chosen).sum(axis=0) / chosen.sum(axis=0)
        squares = ((self.values - centres) ** 2 * chosen).sum(axis=0)
        return centres, np.asarray((self.load * squares).sum(axis=-1) + self.imagined)
