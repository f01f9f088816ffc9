"""Money: what has been spent, and what calls in flight might still cost."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from skilleval.scheduling.jobs import JobError, Receipt


class Budget:
    """A ceiling that holds because each call first sets aside the most that it can cost."""

    def __init__(self, limit_usd: float | None = None) -> None:
        self.limit_usd = limit_usd
        self.spent_usd = 0.0
        self.unpriced_calls = 0
        self.exhausted = False
        self._reserves: list[float] = []
        self._settled = threading.Condition()

    @contextmanager
    def call(self, reserve_usd: float | None) -> Iterator[Receipt]:
        self._reserve(reserve_usd)
        receipt = Receipt()
        try:
            yield receipt
        finally:
            if receipt.cost_usd is None:
                receipt.cost_usd = reserve_usd
            with self._settled:
                self._reserves.remove(reserve_usd or 0.0)
                self.spent_usd += receipt.cost_usd or 0.0
                self.unpriced_calls += receipt.cost_usd is None
                self._settled.notify_all()

    def covers(self, amount_usd: float) -> bool:
        return self.limit_usd is None or self.spent_usd + amount_usd <= self.limit_usd

    def _reserve(self, amount_usd: float | None) -> None:
        with self._settled:
            if self.limit_usd is not None and amount_usd is None:
                raise JobError("budget", "the price is unknown, so the budget cannot be kept")
            if amount_usd:
                self._wait_for_room(amount_usd)
            self._reserves.append(amount_usd or 0.0)

    def _wait_for_room(self, amount_usd: float) -> None:
        # Calls in flight usually cost far less than they reserved, so waiting for them makes room.
        while not self.exhausted and not self.covers(sum(self._reserves) + amount_usd):
            if any(self._reserves):
                self._settled.wait()
            else:
                self.exhausted = True
                self._settled.notify_all()
        if self.exhausted:
            raise JobError("budget", f"the budget of ${self.limit_usd:g} is used up; build again to go on")
