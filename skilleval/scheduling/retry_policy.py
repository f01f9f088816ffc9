"""Whether a failed call is made again, and after how long."""

import random
import time
from collections import Counter

from skilleval.project.settings import Settings
from skilleval.scheduling.jobs import Cause
from skilleval.scheduling.model_health import Health
from skilleval.scheduling.model_pace import Pace

_FIRST_WAIT_SECONDS = 0.25
_FIRST_RATE_LIMIT_WAIT_SECONDS = 1.0
_SHORTEST_RATE_LIMIT_WAIT_SECONDS = 0.01
_LONGEST_BACKOFF_SECONDS = 10.0
# A provider that asks for more than this is better tried again by the next build.
_LONGEST_RETRY_AFTER_SECONDS = 600.0
# A call that timed out was probably paid for, and has held its slot for minutes.
_MOST_TIMEOUTS = 2
_LEAST_REFUSALS_TO_GIVE_UP = 5
_FAILURES_TO_ANNOUNCE = 2


class RetryPolicy:
    """The attempts at one job's current call."""

    def __init__(self, settings: Settings, pace: Pace, health: Health) -> None:
        self._settings, self._pace, self._health = settings, pace, health
        self._failures: Counter[Cause] = Counter()
        self._began = self._first_failed = 0.0

    def note_attempt(self) -> None:
        self._began = time.monotonic()

    def note_answer(self) -> None:
        self._failures.clear()
        self._pace.speed_up()
        self._health.note_answer(self._began)

    def wait_after(self, cause: Cause, retry_after: float | None) -> float | None:
        """Seconds to sleep, or None to give up. A wait that holds for every call is left to the pace."""
        if (retry_after or 0) > _LONGEST_RETRY_AFTER_SECONDS:
            wait = None
        else:
            wait = self._after_a_rate_limit(retry_after) if cause == "rate_limit" else self._after(cause)
        if wait is None:
            self._failures.clear()
        elif retry_after and cause != "rate_limit":
            self._pace.slow_down(retry_after, self._began)
        return wait

    def _after_a_rate_limit(self, retry_after: float | None) -> float | None:
        """No failed try. It ends only when the model has let no call through for as long as an outage."""
        refusals = self._pace.refusals
        is_over = self._health.note_failure() >= self._settings.max_outage_seconds
        if is_over and refusals >= _LEAST_REFUSALS_TO_GIVE_UP:
            return None
        first = _FIRST_RATE_LIMIT_WAIT_SECONDS if retry_after is None else _SHORTEST_RATE_LIMIT_WAIT_SECONDS
        self._pace.slow_down(max(retry_after or 0.0, _backoff(first, refusals)), self._began)
        self._health.announce("rate_limit", "is rate limited; slowing down to the pace that it allows")
        return 0.0

    def _after(self, cause: Cause) -> float | None:
        if not self._failures:
            self._first_failed = time.monotonic()
        self._failures[cause] += 1
        failures, patience = self._failures.total(), self._patience(cause)
        wait = _backoff(_FIRST_WAIT_SECONDS, failures - 1)
        if patience > 0:
            if failures >= _FAILURES_TO_ANNOUNCE:
                limit = f"{self._settings.max_outage_seconds:g} s (max_outage_seconds)"
                self._health.announce("outage", f"has an outage; waiting for up to {limit}")
            return min(wait, patience)
        is_hopeless = failures >= self._settings.max_attempts or self._failures["timeout"] >= _MOST_TIMEOUTS
        return None if is_hopeless else wait

    def _patience(self, cause: Cause) -> float:
        """The seconds left in which to wait this failure out as an outage."""
        if cause in ("timeout", "bad_reply") or self._settings.max_attempts == 1:
            return 0.0
        failing_for = max(self._health.note_failure(), time.monotonic() - self._first_failed)
        answered = self._health.answered_call_began
        # A server that never answered is misconfigured. One that answers later calls fails this one alone.
        if cause != "overloaded" and (answered is None or answered > self._first_failed):
            return 0.0
        return self._settings.max_outage_seconds - failing_for


def _backoff(first_seconds: float, doublings: int) -> float:
    seconds = min(first_seconds * 2.0 ** min(doublings, 20), _LONGEST_BACKOFF_SECONDS)
    return seconds * random.uniform(0.75, 1.25)
