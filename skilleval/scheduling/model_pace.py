"""One model's pace and health."""

import threading
import time
from collections import Counter

from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.jobs import Failure

# Each count is of jobs that failed one after another with all their retries used.
_UNREACHABLE_TO_GIVE_UP = 3
_OUTAGES_TO_SKIP_A_SKILL = 6
_SKILLS_TO_GIVE_UP = 3
_OUTAGES_TO_GIVE_UP = 12


class Pace:
    """When a model may next be called."""

    def __init__(self, requests_per_minute: float | None) -> None:
        self._gap = 60 / requests_per_minute if requests_per_minute else 0.0
        self._not_before = 0.0
        self._lock = threading.Lock()

    def pause(self, seconds: float) -> None:
        with self._lock:
            self._not_before = max(self._not_before, time.monotonic() + seconds)

    def seconds_left(self) -> float:
        return max(0.0, self._not_before - time.monotonic())

    def take_turn(self) -> float:
        """Zero if the caller may go now, else how long to wait before asking again."""
        with self._lock:
            if not (wait := self.seconds_left()):
                self._not_before = time.monotonic() + self._gap
            return wait


class Health:
    """Gives up on a dead model, without mistaking one skill's trouble for the model's."""

    def __init__(self) -> None:
        self._fatal: Failure | None = None
        self._latest: Failure | None = None
        self._unreachable = 0
        self._outages_by_skill: Counter[int] = Counter()

    def record(self, skill: int, failure: Failure | None) -> None:
        if failure is None:
            self._unreachable = 0
            self._outages_by_skill.clear()
        elif failure.kind == "unavailable":
            self._fatal = failure
        elif failure.kind in ("unreachable", "outage"):
            self._latest = failure
            self._unreachable += failure.kind == "unreachable"
            self._outages_by_skill[skill] += 1
            widespread = len(self._outages_by_skill) >= _SKILLS_TO_GIVE_UP
            if self._unreachable >= _UNREACHABLE_TO_GIVE_UP or (
                widespread and self._outages_by_skill.total() >= _OUTAGES_TO_GIVE_UP
            ):
                self._fatal = failure

    def refusal(self, skill: int) -> Failure | None:
        """Why no call should be made for this skill now."""
        if self._outages_by_skill.get(skill, 0) >= _OUTAGES_TO_SKIP_A_SKILL:
            return self._fatal or self._latest
        return self._fatal


class Lane:
    def __init__(self, model: ModelSettings, concurrency: int) -> None:
        self.width = min(model.concurrency or concurrency, concurrency)
        self.pace = Pace(model.requests_per_minute)
        self.health = Health()
