"""The contract between paid work and whatever schedules it."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal, Protocol, TypeVar, runtime_checkable

import msgspec
from msgspec import Struct

from skilleval.project.model_settings import ModelSettings

T = TypeVar("T")

FailureKind = Literal[
    "unavailable",  # an unknown model, no key or a refused key: the model is skipped
    "unreachable",  # nothing answers at the endpoint
    "outage",  # rate limits, server errors, time-outs or empty replies outlasted the retries
    "context",  # the first prompt does not fit
    "rejected",  # the provider or the executor refused this one request
    "unreadable",  # the reply was not in the form asked for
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


class Meter(Protocol):
    """What a running job asks before each model call."""

    @property
    def max_attempts(self) -> int: ...

    def call(self, reserve_usd: float | None) -> AbstractContextManager[Receipt]:
        """Wait for the model's turn and reserve the most that one attempt can cost (None if unknown).

        Raises JobError if the budget is spent, the model has been given up on or the build is stopping.
        """

    def pause(self, seconds: float) -> None:
        """Hold back every call to this model, as a 429 asks."""

    def sleep(self, seconds: float) -> None:
        """Wait between attempts. Raises JobError as soon as the build is stopping."""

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
    """A self-contained, picklable piece of paid work that yields one result for each of its keys."""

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


@runtime_checkable
class Perishable(Protocol):
    """A job whose stored result can go out of date although its key stands."""

    def is_outdated(self, stored: bytes) -> bool:
        """If so, it is bought again and the old one is kept. Asked at every look-up, so be quick."""


Outcome = bytes | Failure
"""A result as JSON, or why there is none."""


class Scheduler(Protocol):
    def submit(self, job: Job) -> Sequence[Future[Outcome]]:
        """One future for each of the job's keys, in order. Returns at once, and the futures never raise."""

    def stored_only(self) -> "Scheduler":
        """The same scheduler, buying nothing."""


def result_of(future: Future[Outcome], kind: type[T]) -> T | Failure:
    outcome = future.result()
    return outcome if isinstance(outcome, Failure) else msgspec.json.decode(outcome, type=kind)


def resolved(outcome: Outcome) -> Future[Outcome]:
    future: Future[Outcome] = Future()
    future.set_result(outcome)
    return future
