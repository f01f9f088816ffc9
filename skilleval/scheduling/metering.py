"""Running one job under a meter, here or on a remote worker."""

import errno
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec

from skilleval.project.model_settings import ModelSettings
from skilleval.project.secrets import redact, redact_bytes
from skilleval.project.settings import Settings
from skilleval.scheduling.budget import Budget, Claim
from skilleval.scheduling.jobs import Cause, Failure, Job, JobError, Meter, Receipt
from skilleval.scheduling.queue import Lane, Ticket
from skilleval.scheduling.retry_policy import RetryPolicy
from skilleval.store.call_journal import CallJournal

log = logging.getLogger(__name__)
INTERRUPTED = Failure("interrupted", "the build was stopped")


@dataclass
class JobMeter:
    """The `Meter` of one job."""

    ticket: Ticket
    settings: Settings
    budget: Budget
    journal: CallJournal
    stopping: threading.Event
    veto: Callable[[], Failure | None]
    lane_of: Callable[[ModelSettings], Lane]

    def __post_init__(self) -> None:
        ticket, job = self.ticket, self.ticket.job
        self.max_attempts = self.settings.max_attempts
        self.claim = Claim((ticket.priority, ticket.yields_to_judging, ticket.number))
        if self.budget.limit_usd is not None and job.kind == "run" and job.model.tools:
            self.claim.group = (ticket.priority, job.model.name, job.estimate().group)
        self.turn_to(job.model)
        self._paid_now: float | None = 0.0
        self._paid_earlier: float | None = 0.0

    @property
    def cost_usd(self) -> float | None:
        """With what earlier builds paid for the calls that were recalled."""
        return _total(self._paid_earlier, self._paid_now)

    @property
    def usd_left(self) -> float | None:
        return None if self.budget.limit_usd is None else self.budget.limit_usd - self.budget.spent_usd

    def turn_to(self, model: ModelSettings) -> None:
        self.lane = self.lane_of(model)
        self._retries = RetryPolicy(self.settings, self.lane.pace, self.lane.health)

    @contextmanager
    def call(self, reserve_usd: float | None) -> Iterator[Receipt]:
        self._require_leave()
        while wait := self.lane.pace.take_turn():
            self.sleep(wait)
        with self.budget.call(reserve_usd, self.claim) as receipt:
            # The waits may have been long. A call that is not made costs nothing.
            receipt.cost_usd = 0.0
            self._require_leave()
            receipt.cost_usd = None
            self._retries.note_attempt()
            yield receipt
            self._paid_now = _total(self._paid_now, receipt.cost_usd)

    def answered(self) -> None:
        self._retries.note_answer()

    def wait_to_retry(self, cause: Cause, retry_after: float | None) -> bool:
        if (wait := self._retries.wait_after(cause, retry_after)) is not None:
            self.sleep(wait)
        return wait is not None

    def sleep(self, seconds: float) -> None:
        if self.stopping.wait(seconds):
            raise JobError(INTERRUPTED.kind, INTERRUPTED.message)

    def keep(self, step: str, value: bytes) -> None:
        try:
            self.journal.keep(step, redact_bytes(value, [self.ticket.job.model.api_key_env]), self.cost_usd)
        except OSError as error:
            raise JobError("disk", cannot_store(error).message) from error

    def recall(self, step: str) -> bytes | None:
        if not (entry := self.journal.recall(step)):
            return None
        self._paid_earlier = entry.cost_usd
        return bytes(entry.value)

    def start_again(self) -> None:
        """The job runs from its top, as it does when a worker takes it over from one that died."""
        self.journal.rewind()
        self._paid_now = 0.0

    def _require_leave(self) -> None:
        self.sleep(0)
        if failure := self.veto() or self.lane.health.refusal(self.ticket.priority):
            raise JobError(failure.kind, failure.message)


def _total(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first + second


def cannot_store(error: Exception) -> Failure:
    return Failure("disk", f"cannot keep results in the store: {error}")


Results = dict[str, bytes] | Failure
Performer = Callable[[Job, Sequence[str], JobMeter], Results]


def perform(job: Job, keys: Sequence[str], meter: Meter) -> Results:
    """The job's results as JSON, by key, with no credential in them."""
    key_names = [job.model.api_key_env]
    try:
        results = job.perform(keys, meter)
        return {key: redact_bytes(msgspec.json.encode(result), key_names) for key, result in results.items()}
    except JobError as error:
        return Failure(error.kind, redact(error.message, key_names))
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return Failure("disk", f"a {job.kind} has no room for its files: {error}")
        # One strange skill or reply must not end a night's build.
        log.info("a %s on %s crashed", job.kind, job.model.name, exc_info=True)
        return Failure("rejected", redact(f"unexpected {type(error).__name__}: {error}", key_names))
