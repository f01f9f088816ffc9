"""The scale that several marks in a chart share."""

import math
from collections.abc import Iterable

from msgspec import Struct

from skilleval.analysis.benchmark import Interval


class Axis(Struct, frozen=True):
    low: float
    high: float
    step: float

    def at(self, value: float) -> float:
        """Where a value falls, in percent of the width."""
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 1)

    @property
    def ticks(self) -> list[float]:
        steps = range(math.ceil(self.low / self.step), math.floor(self.high / self.step) + 1)
        return [number * self.step for number in steps]


def delta_axis(intervals: Iterable[Interval]) -> Axis:
    """Holds zero and every interval, as far as a difference of pass rates can go."""
    ends = [-0.1, 0.3, *(end for interval in intervals for end in interval)]
    low, high = max(math.floor(min(ends) * 20) / 20, -1), min(math.ceil(max(ends) * 20) / 20, 1)
    return Axis(low, high, 0.25 if high - low <= 1 else 0.5)


def amount_axis(amounts: Iterable[float]) -> Axis:
    """From zero to a round number at or above the largest amount, in four steps at most."""
    most = max([1.0, *amounts])
    unit = 10.0 ** math.floor(math.log10(most / 4))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * 4 >= most)
    return Axis(0, math.ceil(most / step) * step, step)
