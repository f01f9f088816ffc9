"""The one retry loop, for hosted models and agent programs alike."""

import random
from collections.abc import Callable
from typing import Literal, TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type

from skilleval.scheduling.jobs import JobError, Meter

T = TypeVar("T")

Cause = Literal["server", "rate_limit", "timeout", "connection"]

_FIRST_WAIT_SECONDS = 0.25
_FIRST_RATE_LIMIT_WAIT_SECONDS = 1.0
_LONGEST_BACKOFF_SECONDS = 30.0
# A provider that asks for more than this is better tried again by the next build.
_LONGEST_RETRY_AFTER_SECONDS = 600.0
# A call that timed out was probably paid for, and has held its slot for minutes.
_MOST_TIMEOUTS = 2


class TransientError(JobError):
    """A failed attempt that another might mend. `connection` means that nothing answered at all."""

    def __init__(self, message: str, cause: Cause = "server", retry_after: float | None = None) -> None:
        super().__init__("unreachable" if cause == "connection" else "outage", message)
        self.cause, self.retry_after = cause, retry_after


def with_retries(attempt: Callable[[], T], meter: Meter) -> T:
    """Call `attempt`, which opens its own `meter.call`, until it raises no TransientError.

    Raises a plain JobError once the attempts are used up. Any other error passes through at once.
    """
    errors: list[TransientError] = []

    def note(state: RetryCallState) -> None:
        error = state.outcome and state.outcome.exception()
        assert isinstance(error, TransientError)
        errors.append(error)

    retrying = Retrying(
        retry=retry_if_exception_type(TransientError),
        after=note,
        stop=lambda _: len(errors) >= meter.max_attempts or _is_hopeless(errors),
        wait=lambda _: _wait_seconds(errors),
        sleep=lambda seconds: meter.pause(seconds) if _holds_the_queue(errors[-1]) else meter.sleep(seconds),
        reraise=True,
    )
    try:
        return retrying(attempt)
    except TransientError as error:
        tried = f" (tried {len(errors)} times)" if len(errors) > 1 else ""
        raise JobError(error.kind, error.message + tried) from None


def _is_hopeless(errors: list[TransientError]) -> bool:
    timeouts = sum(error.cause == "timeout" for error in errors)
    return timeouts >= _MOST_TIMEOUTS or (errors[-1].retry_after or 0) > _LONGEST_RETRY_AFTER_SECONDS


def _holds_the_queue(error: TransientError) -> bool:
    return error.cause == "rate_limit" or error.retry_after is not None


def _wait_seconds(errors: list[TransientError]) -> float:
    last = errors[-1]
    if last.retry_after is not None:
        return last.retry_after
    first = _FIRST_RATE_LIMIT_WAIT_SECONDS if last.cause == "rate_limit" else _FIRST_WAIT_SECONDS
    doubled: float = first * 2 ** sum(error.cause == last.cause for error in errors[:-1])
    return min(doubled, _LONGEST_BACKOFF_SECONDS) * random.uniform(0.75, 1.25)
