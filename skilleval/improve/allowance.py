"""The runs that an attempt has asked for, and how many more it may."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from skilleval.execution.records import RunSpec
from skilleval.execution.run_job import RunJob
from skilleval.scheduling.jobs import Failure, Job, Outcome, Scheduler, resolved


@dataclass
class Allowance:
    """A scheduler that counts. Stored runs count too, so that a resumed attempt takes the same steps."""

    scheduler: Scheduler
    is_evaluated: Callable[[RunSpec], bool]
    """Whether a run belongs to the skill's own evaluation, and so is none of the attempt's."""
    most_runs: int | None
    affordable_runs: Callable[[], float]
    """How many more the money that is left would pay for."""
    _keys: set[str] = field(default_factory=set)

    @property
    def spent(self) -> int:
        return len(self._keys)

    @property
    def allowed(self) -> float:
        return math.inf if self.most_runs is None else self.most_runs - self.spent

    @property
    def left(self) -> float:
        return min(self.allowed, self.affordable_runs())

    def submit(self, job: Job) -> Sequence[Future[Outcome]]:
        if isinstance(job, RunJob) and not self.is_evaluated(job.spec):
            if self.allowed <= 0 and not self._keys.issuperset(job.keys):
                return [resolved(Failure("budget", f"max_runs of {self.most_runs} is used up; raise it"))]
            self._keys.update(job.keys)
        return self.scheduler.submit(job)

    def stored_only(self) -> Scheduler:
        return self.scheduler.stored_only()
