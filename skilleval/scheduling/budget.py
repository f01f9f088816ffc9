"""Money: what has been spent, and what the jobs under way might still cost."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from skilleval.scheduling.jobs import JobError, Receipt

# Until one of its group has finished, a run of many turns is taken to cost this many of its first reserve.
_ASSUMED_RESERVES = 15
_MARGIN = 1.25


@dataclass(eq=False)
class Claim:
    """One job's place in line for the money."""

    rank: tuple[int, ...] = ()
    group: Hashable | None = None
    """Shared by runs of many turns that cost alike. None for a job of one call, or nearly."""
    paid_usd: float = 0.0
    reserve_usd: float = 0.0
    """Of its latest call."""
    assumed_usd: float = 0.0
    started: bool = False
    in_flight: bool = False


class Budget:
    """A ceiling that holds because each call first sets aside the most that it can cost.

    A job also leaves what the jobs ahead of it are likely to need, so those that were started get finished.
    """

    def __init__(self, limit_usd: float | None = None) -> None:
        self.limit_usd = limit_usd
        self.spent_usd = 0.0
        self.unpriced_calls = 0
        self.calls_in_flight = 0
        self.exhausted = False
        self._claims: list[Claim] = []
        self._dearest: dict[Hashable, float] = {}
        self._changed = threading.Condition()

    @contextmanager
    def call(self, reserve_usd: float | None, claim: Claim) -> Iterator[Receipt]:
        self._reserve(reserve_usd, claim)
        receipt = Receipt()
        try:
            yield receipt
        finally:
            if receipt.cost_usd is None:
                receipt.cost_usd = reserve_usd
            with self._changed:
                claim.in_flight = False
                claim.paid_usd += receipt.cost_usd or 0.0
                self.spent_usd += receipt.cost_usd or 0.0
                self.unpriced_calls += receipt.cost_usd is None
                self.calls_in_flight -= 1
                self._changed.notify_all()

    def release(self, claim: Claim, whole_cost_usd: float | None) -> None:
        """End a job, with its cost if it finished."""
        with self._changed:
            if claim in self._claims:
                self._claims.remove(claim)
            if claim.group is not None and whole_cost_usd is not None:
                self._dearest[claim.group] = max(whole_cost_usd, self._dearest.get(claim.group, 0.0))
            self._changed.notify_all()

    def covers(self, amount_usd: float) -> bool:
        return self.limit_usd is None or self.spent_usd + amount_usd <= self.limit_usd

    def _reserve(self, amount_usd: float | None, claim: Claim) -> None:
        with self._changed:
            if self.limit_usd is not None and amount_usd is None:
                raise JobError("budget", "the price is unknown, so the budget cannot be kept")
            claim.reserve_usd = amount_usd or 0.0
            if self.limit_usd is not None and claim.reserve_usd:
                if claim not in self._claims:
                    claim.assumed_usd = _ASSUMED_RESERVES * claim.reserve_usd
                    self._claims.append(claim)
                self._wait_for_room(claim)
            claim.started = claim.in_flight = True
            self.calls_in_flight += 1

    def _wait_for_room(self, claim: Claim) -> None:
        # Jobs usually cost far less than is set aside for them, so waiting for them makes room.
        while not self.exhausted:
            line = sorted(self._claims, key=lambda each: (not each.started, each.rank))
            ahead, behind = line[: line.index(claim)], line[line.index(claim) + 1 :]
            taken = sum(map(self._need, ahead)) + sum(each.reserve_usd for each in behind if each.in_flight)
            if self.covers(taken + (self._need(claim) if ahead and not claim.started else claim.reserve_usd)):
                return
            if taken:
                self._changed.wait()
            else:
                self.exhausted = True
                self._changed.notify_all()
        raise JobError("budget", f"the budget of ${self.limit_usd:g} is used up")

    def _need(self, claim: Claim) -> float:
        """What the job is likely still to pay, and room for its last call's reserve."""
        if claim.group is None:
            return claim.reserve_usd
        dearest = self._dearest.get(claim.group)
        left = (claim.assumed_usd if dearest is None else dearest * _MARGIN) - claim.paid_usd
        return claim.reserve_usd + (left if left >= 0 else claim.paid_usd)
