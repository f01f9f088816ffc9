"""Running one job under a meter, here or on a remote worker."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec

from skilleval.project.secrets import redact
from skilleval.scheduling.budget import Budget
from skilleval.scheduling.jobs import Failure, Job, JobError, Meter, Receipt
from skilleval.scheduling.model_pace import Pace
from skilleval.store.call_journal import CallJournal

log = logging.getLogger(__name__)
INTERRUPTED = Failure("interrupted", "the build was stopped")


@dataclass
class JobMeter:
    """The `Meter` of one job."""

    max_attempts: int
    budget: Budget
    pace: Pace
    stopping: threading.Event
    journal: CallJournal
    refusal: Callable[[], Failure | None] = lambda: None
    cost_usd: float | None = 0.0

    @contextmanager
    def call(self, reserve_usd: float | None) -> Iterator[Receipt]:
        while wait := self.pace.take_turn():
            self.sleep(wait)
        if failure := INTERRUPTED if self.stopping.is_set() else self.refusal():
            raise JobError(failure.kind, failure.message)
        with self.budget.call(reserve_usd) as receipt:
            yield receipt
            known = receipt.cost_usd is not None and self.cost_usd is not None
            self.cost_usd = (self.cost_usd or 0.0) + (receipt.cost_usd or 0.0) if known else None

    def pause(self, seconds: float) -> None:
        self.pace.pause(seconds)

    def sleep(self, seconds: float) -> None:
        if self.stopping.wait(seconds):
            raise JobError(INTERRUPTED.kind, INTERRUPTED.message)

    def keep(self, step: str, value: bytes) -> None:
        self.journal.keep(step, value, self.cost_usd)

    def recall(self, step: str) -> bytes | None:
        return self.journal.recall(step)


Results = dict[str, bytes] | Failure
Performer = Callable[[Job, Sequence[str], Meter], Results]


def perform(job: Job, keys: Sequence[str], meter: Meter) -> Results:
    """The job's results as JSON, by key, with no credential in them."""
    key_names = [job.model.api_key_env]
    try:
        results = job.perform(keys, meter)
        return {
            key: redact(msgspec.json.encode(result).decode(), key_names).encode()
            for key, result in results.items()
        }
    except JobError as error:
        return Failure(error.kind, redact(error.message, key_names))
    except Exception as error:
        # One strange skill or reply must not end a night's build.
        log.info("a %s on %s crashed", job.kind, job.model.name, exc_info=True)
        return Failure("rejected", redact(f"unexpected {type(error).__name__}: {error}", key_names))
