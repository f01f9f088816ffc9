"""One overall gain for a folder of tasks, each of which has a row of its own."""

import math
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from skilleval.analysis.benchmark import Evidence, Interval, Row
from skilleval.analysis.numbers import counted, tidy, with_interval


class GroupGain(Struct, frozen=True, kw_only=True):
    group: str
    tasks: int
    """Those that were measured in full. Each counts once."""
    unmeasured: int
    with_skill: float
    without_skill: float
    delta: float
    interval: Interval
    """For other tasks like these."""
    evidence: Evidence
    worse: int
    """Tasks with a delta under 0."""
    summary: str


def overall_gains(rows: Sequence[Row]) -> list[GroupGain]:
    """For each group of which two tasks or more were measured."""
    groups = defaultdict(list)
    for row in rows:
        if row.group and row.variant == "original":
            groups[row.group].append(row)
    return [gain for name in sorted(groups) if (gain := _gain(name, groups[name]))]


def _gain(name: str, rows: Sequence[Row]) -> GroupGain | None:
    # Most projects have no group, and an unchanged build must not load numpy.
    import numpy as np

    from skilleval.analysis.contrast import LEVEL, as_contrast
    from skilleval.analysis.statistics import across_cases

    measured = [row for row in rows if row.status == "complete"]
    if len(measured) < 2:
        return None
    deltas = [row.delta or 0.0 for row in measured]
    runs = sum(row.case_count * sum(each.repeats for each in row.models.values()) for row in measured)
    found = as_contrast(across_cases(np.array(deltas), np.asarray(0.5 / runs)), LEVEL)
    with_skill = math.fsum(row.with_skill or 0.0 for row in measured) / len(measured)
    without_skill, worse = max(with_skill - found.delta, 0), sum(delta < 0 for delta in deltas)
    unmeasured = len(rows) - len(measured)
    summary = (
        f"Over {counted(len(measured), 'task')}, the pass rate is {with_skill:.0%} with their skills and "
        f"{without_skill:.0%} without ({with_interval(found.delta, found.interval)} over tasks: "
        f"{found.evidence}); {worse} did worse with them."
    )
    return GroupGain(
        group=name,
        tasks=len(measured),
        unmeasured=unmeasured,
        with_skill=tidy(with_skill),
        without_skill=tidy(without_skill),
        delta=found.delta,
        interval=found.interval,
        evidence=found.evidence,
        worse=worse,
        summary=summary + f" Left out: {counted(unmeasured, 'task')} with no result." * bool(unmeasured),
    )
