"""Which ranks cannot be told apart."""

from collections.abc import Sequence

from skilleval.analysis.benchmark import Interval


def tied_spans(intervals: Sequence[Interval]) -> list[tuple[int, int]]:
    """For each interval in rank order, the first and last position of the neighbours that overlap it.

    Overlap is not transitive, so each has its own span, which ends at the first neighbour that differs.
    """

    def reach(position: int, direction: int) -> int:
        low, high = intervals[position]
        while 0 <= position + direction < len(intervals):
            other_low, other_high = intervals[position + direction]
            if other_low > high or other_high < low:
                break
            position += direction
        return position

    return [(reach(position, -1), reach(position, 1)) for position in range(len(intervals))]
