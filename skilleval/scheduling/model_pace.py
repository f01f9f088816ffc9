"""When a model may next be called."""

import threading
import time

# Each refusal doubles the gap between calls, and each answer shortens it. So the pace settles at the
# provider's limit, whether that counts requests or tokens.
_FIRST_GAP_SHARE = 1 / 8
_GAP_AFTER_AN_ANSWER = 0.9
_NEGLIGIBLE_GAP_SECONDS = 0.001


class Pace:
    def __init__(self, requests_per_minute: float | None) -> None:
        self.refusals = 0
        """Since the last answer. Calls that were in flight together count once."""
        self._written_gap = 60 / requests_per_minute if requests_per_minute else 0.0
        self._found_gap = 0.0
        self._not_before = 0.0
        self._slowed_at = 0.0
        self._lock = threading.Lock()

    def slow_down(self, wait_seconds: float, call_began: float) -> None:
        """Hold every call for this long, and space them more widely afterwards."""
        with self._lock:
            now = time.monotonic()
            self._not_before = max(self._not_before, now + wait_seconds)
            if call_began >= self._slowed_at:
                first_gap = min(wait_seconds, 1.0) * _FIRST_GAP_SHARE
                self._found_gap = min(max(2 * self._found_gap, first_gap), max(wait_seconds, self._found_gap))
                self._slowed_at = now
                self.refusals += 1

    def speed_up(self) -> None:
        with self._lock:
            shorter = self._found_gap * _GAP_AFTER_AN_ANSWER
            self._found_gap = shorter if shorter > _NEGLIGIBLE_GAP_SECONDS else 0.0
            self.refusals = 0

    def seconds_left(self) -> float:
        return max(0.0, self._not_before - time.monotonic())

    def take_turn(self) -> float:
        """Zero if the caller may go now, else how long to wait before asking again."""
        with self._lock:
            if not (wait := self.seconds_left()):
                self._not_before = time.monotonic() + max(self._written_gap, self._found_gap)
            return wait
