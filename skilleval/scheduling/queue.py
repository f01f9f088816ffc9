"""Which job goes next."""

import heapq
import itertools
import math
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.jobs import Job
from skilleval.scheduling.model_health import Health
from skilleval.scheduling.model_pace import Pace


class Lane:
    """What the jobs of one model share."""

    def __init__(self, model: ModelSettings, concurrency: int) -> None:
        self.width = min(model.concurrency or concurrency, concurrency)
        self.pace = Pace(model.requests_per_minute)
        self.health = Health(model.name)


@dataclass(order=True)
class Ticket:
    priority: int
    yields_to_judging: bool
    """A run is of use only once it is graded, and holds memory until then."""
    number: int
    job: Job = field(compare=False)
    keys: Sequence[str] = field(compare=False)
    lane: Lane = field(compare=False)
    cost_usd: float | None = field(default=None, compare=False)


class JobQueue:
    """Earlier skills first within a model. Models share the slots, so a slow one cannot take them all."""

    def __init__(self, concurrency: int) -> None:
        self._concurrency = concurrency
        self._lanes: dict[str, Lane] = {}
        self._waiting: defaultdict[Lane, list[Ticket]] = defaultdict(list)
        self._running: Counter[Lane] = Counter()
        self._expected: Counter[str] = Counter()
        self._numbers = itertools.count()
        self._changed = threading.Condition()
        self._closed = False

    def expect(self, models: Iterable[ModelSettings]) -> None:
        """One for each job that is still to be put. A slot is kept free for such a model."""
        with self._changed:
            self._expected.update(model.name for model in models)

    def lane(self, model: ModelSettings) -> Lane:
        with self._changed:
            if model.name not in self._lanes:
                self._lanes[model.name] = Lane(model, self._concurrency)
            return self._lanes[model.name]

    def put(self, job: Job, keys: Sequence[str], priority: int) -> None:
        with self._changed:
            lane = self.lane(job.model)
            ticket = Ticket(priority, job.kind != "judge", next(self._numbers), job, keys, lane)
            heapq.heappush(self._waiting[lane], ticket)
            self._expected -= Counter([job.model.name])
            self._changed.notify()

    def take(self) -> Ticket | None:
        """Block until a job may start. None once the queue is closed."""
        with self._changed:
            while not self._closed:
                open_lanes = [lane for lane, line in self._waiting.items() if line and self._has_slot(lane)]
                # A paused model gets one slot at most: its jobs would only hold slots that others can use.
                ready = [
                    lane for lane in open_lanes if not (self._running[lane] and lane.pace.seconds_left())
                ]
                if ready:
                    lane = min(ready, key=lambda lane: (self._running[lane], self._waiting[lane][0]))
                    self._running[lane] += 1
                    self._changed.notify()
                    return heapq.heappop(self._waiting[lane])
                self._changed.wait(min((lane.pace.seconds_left() for lane in open_lanes), default=None))
            return None

    def _has_slot(self, lane: Lane) -> bool:
        if not self._running[lane]:
            return True
        busy = {name for name, each in self._lanes.items() if self._running[each]}
        # At most a quarter, since the others' jobs may be a long way off.
        kept_free = min(len(self._expected.keys() - busy), math.ceil(self._concurrency / 4))
        return self._running[lane] < lane.width and self._running.total() + kept_free < self._concurrency

    def finish(self, ticket: Ticket) -> None:
        with self._changed:
            self._running[ticket.lane] -= 1

    def backlog(self, model: ModelSettings) -> int:
        with self._changed:
            lane = self._lanes.get(model.name)
            return len(self._waiting[lane]) if lane else 0

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
