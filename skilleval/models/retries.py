"""The one retry loop, for hosted models and agent programs alike. The meter decides how long it goes on."""

from collections.abc import Callable
from typing import TypeVar

from skilleval.scheduling.jobs import Cause, JobError, Meter

T = TypeVar("T")


class TransientError(JobError):
    """A failed attempt that another might mend."""

    def __init__(self, message: str, cause: Cause = "bad_reply", retry_after: float | None = None) -> None:
        super().__init__("unreachable" if cause == "connection" else "outage", message)
        self.cause, self.retry_after = cause, retry_after


def with_retries(attempt: Callable[[], T], meter: Meter) -> T:
    """Call `attempt`, which opens its own `meter.call`, until it raises no TransientError.

    Raises a plain JobError once the meter gives up. Any other error passes through at once.
    """
    tries = 0
    while True:
        tries += 1
        try:
            result = attempt()
        except TransientError as error:
            if not meter.wait_to_retry(error.cause, error.retry_after):
                tried = f" (tried {tries} times)" if tries > 1 else ""
                raise JobError(error.kind, error.message + tried) from None
        else:
            meter.answered()
            return result
