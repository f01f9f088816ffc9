"""The contract between paid work and whatever schedules it."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal, Protocol, TypeVar

import msgspec
from msgspec import Struct

from skilleval.project.model_settings import ModelSettings
from skilleval.store.entries import LargeResult

T = TypeVar("T")

FailureKind = Literal[
    "unavailable",  # an unknown model, no key or a refused key: the model is skipped
    "unreachable",  # nothing answers at the endpoint
    "outage",  # rate limits, server errors, time-outs or empty replies outlasted the retries
    "context",  # the first prompt does not fit
    "rejected",  # the provider or the executor refused this one request
    "unreadable",  # the reply was not in the form asked for
    "other_model",  # a model that the job calls besides its own is unavailable or does not answer
    "disk",  # no room or no leave to write: the build stops
    "budget",
    "missing",  # not in the store, and no call may be made
    "planned",  # not in the store, and listed in a plan
    "interrupted",
]


class Failure(Struct, frozen=True):
    """Why there is no result. Never a score, and never stored."""

    kind: FailureKind
    message: str


class JobError(Exception):
    """How a job reports a `Failure`."""

    def __init__(self, kind: FailureKind, message: str) -> None:
        super().__init__(kind, message)
        self.kind, self.message = kind, message

    def __str__(self) -> str:
        return self.message


@dataclass
class Receipt:
    """Set `cost_usd` once the price is known, to 0 for a refused call. Left alone, the reserve is spent."""

    cost_usd: float | None = None


Cause = Literal[
    "rate_limit",
    "overloaded",  # the server says that it is there, and busy
    "server",  # any other error of the server's, or a dropped connection
    "connection",  # nothing answered at all
    "timeout",
    "bad_reply",  # paid for, and of no use
]


class Meter(Protocol):
    """What a running job asks before each model call."""

    @property
    def max_attempts(self) -> int: ...

    @property
    def usd_left(self) -> float | None:
        """Of the budget, if there is one."""

    def turn_to(self, model: ModelSettings) -> None:
        """Say whose calls follow. A run may also call another model, which plays its user."""

    def call(self, reserve_usd: float | None) -> AbstractContextManager[Receipt]:
        """Wait for the model's turn and reserve the most that one attempt can cost (None if unknown).

        Raises JobError if the budget is spent, the model has been given up on or the build is stopping.
        """

    def answered(self) -> None:
        """Say that the last attempt succeeded."""

    def wait_to_retry(self, cause: Cause, retry_after: float | None) -> bool:
        """Say that the last attempt failed. Waits if another is worth making, and says whether it is."""

    def sleep(self, seconds: float) -> None:
        """Raises JobError as soon as the build is stopping."""

    def keep(self, step: str, value: bytes) -> None:
        """Put JSON in the job's journal, where it stays until the job's result is stored."""

    def recall(self, step: str) -> bytes | None:
        """What an earlier, stopped try at this job kept under that name."""


def keep_step(meter: Meter, step: str, value: Struct) -> None:
    meter.keep(step, msgspec.json.encode(value))


def recall_step(meter: Meter, step: str, kind: type[T]) -> T | None:
    kept = meter.recall(step)
    return None if kept is None else msgspec.json.decode(kept, type=kind)


class Estimate(Struct, frozen=True):
    """The likely size of a job, for plans."""

    input_tokens: int
    output_tokens: int
    low: tuple[int, int] | None = None
    high: tuple[int, int] | None = None
    """The fewest and the most input and output tokens that are plausible."""
    group: str = ""
    """Shared by the jobs of one skill that cost alike."""


JobKind = Literal["run", "judge", "trigger", "ask"]


class Job(Protocol):
    """A self-contained, picklable piece of paid work that yields one result for each of its keys.

    One whose result can go out of date under the same key also has `is_outdated(stored: bytes) -> bool`.
    Such a result is bought again, and the old one is kept. Large files are empty in `stored`.
    """

    @property
    def kind(self) -> JobKind: ...

    @property
    def model(self) -> ModelSettings: ...

    @property
    def keys(self) -> Sequence[str]:
        """Hashes of all that shapes each result and of nothing else. Cheap, and needing no credential."""

    def estimate(self) -> Estimate: ...

    def perform(self, keys: Sequence[str], meter: Meter) -> Mapping[str, Struct]:
        """Produce the results for these keys, the ones that the store lacks, or raise JobError."""


Outcome = bytes | LargeResult | Failure
"""A result as JSON, or why there is none."""


class Scheduler(Protocol):
    def submit(self, job: Job) -> Sequence[Future[Outcome]]:
        """One future for each of the job's keys, in order. Returns at once, and the futures never raise."""

    def stored_only(self) -> "Scheduler":
        """The same scheduler, buying nothing."""


def result_of(future: Future[Outcome], kind: type[T]) -> T | Failure:
    outcome = future.result()
    if isinstance(outcome, Failure):
        return outcome
    return msgspec.json.decode(outcome.read() if isinstance(outcome, LargeResult) else outcome, type=kind)


def resolved(outcome: Outcome) -> Future[Outcome]:
    future: Future[Outcome] = Future()
    future.set_result(outcome)
    return future
