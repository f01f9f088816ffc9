"""What jobs will cost: their list price, corrected by what finished jobs really cost."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from skilleval.models.prices import price_of
from skilleval.scheduling.dry_run import Item
from skilleval.scheduling.jobs import JobKind

# Short jobs finish first, so the range reaches well beyond those seen.
_MARGIN = 2
_ENOUGH_JOBS_OF_A_SKILL = 2
_ENOUGH_SKILLS = 5
# Where a job gives no bounds of its own: a judge may be sent whole files, and may reason at length.
_MOST_TIMES_THE_ESTIMATE = 10

JobType = tuple[JobKind, str]
"""The kind of job, and the model's name."""


def job_type(item: Item) -> JobType:
    return item.kind, item.model.name


def list_price(item: Item, tokens: tuple[int, int] | None = None) -> float:
    """Zero where the model has no known price."""
    price = price_of(item.model)
    return price.cost(*tokens or (item.estimate.input_tokens, item.estimate.output_tokens)) if price else 0.0


@dataclass
class _Bills:
    """Real costs against list prices."""

    jobs: int = 0
    cost: float = 0.0
    listed: float = 0.0
    lowest_ratio: float = math.inf
    highest_ratio: float = 0.0
    skills: set[int] = field(default_factory=set)

    def add(self, skill: int, cost: float, listed: float) -> None:
        self.cost, self.listed = self.cost + cost, self.listed + listed
        self.lowest_ratio = min(self.lowest_ratio, cost / listed)
        self.highest_ratio = max(self.highest_ratio, cost / listed)
        self.skills.add(skill)
        self.jobs += 1

    @property
    def ratio(self) -> float:
        return self.cost / self.listed if self.jobs else 1.0


class CostForecast:
    """A skill is known by its position in the registry."""

    def __init__(self) -> None:
        self._all: defaultdict[JobType, _Bills] = defaultdict(_Bills)
        self._own: defaultdict[tuple[int, JobType, str], _Bills] = defaultdict(_Bills)

    def learn(self, skill: int, item: Item) -> None:
        if item.cost_usd and (listed := list_price(item)):
            self._all[job_type(item)].add(skill, item.cost_usd, listed)
            self._own[skill, job_type(item), item.estimate.group].add(skill, item.cost_usd, listed)

    def has_seen(self, item: Item) -> bool:
        return bool(self._all[job_type(item)].jobs)

    def correction(self, kind: JobType) -> float:
        return self._all[kind].ratio

    def likely(self, skill: int, items: Iterable[Item]) -> float:
        return sum(self._likely(skill, item) for item in items)

    def least(self, skill: int, items: Iterable[Item]) -> float:
        total = 0.0
        for item in items:
            bills, shortest = self._telling(skill, item), item.estimate.low or (0, 0)
            usd = list_price(item) * bills.lowest_ratio / _MARGIN if bills else list_price(item, shortest)
            # A stopped job has paid for its first calls already.
            total += 0.0 if item.cost_usd else min(usd, self._likely(skill, item))
        return total

    def most(self, skill: int, items: Iterable[Item]) -> float:
        total = 0.0
        for item in items:
            longest = item.estimate.high
            usd = list_price(item, longest) if longest else list_price(item) * _MOST_TIMES_THE_ESTIMATE
            if bills := self._telling(skill, item):
                usd = min(usd, list_price(item) * bills.highest_ratio * _MARGIN)
            total += max(usd, self._likely(skill, item))
        return total

    def _likely(self, skill: int, item: Item) -> float:
        usd = list_price(item) * (self._telling(skill, item) or self._all[job_type(item)]).ratio
        return max(0.0, usd - (item.cost_usd or 0.0))

    def _telling(self, skill: int, item: Item) -> _Bills | None:
        """Bills that can narrow a range. One skill's say little of another's, nor one arm's of the other."""
        own, every = self._own.get((skill, job_type(item), item.estimate.group)), self._all[job_type(item)]
        if own and own.jobs >= _ENOUGH_JOBS_OF_A_SKILL:
            return own
        return every if len(every.skills) >= _ENOUGH_SKILLS else None
