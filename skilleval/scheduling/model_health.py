"""Whether a model is answering, and when to give up on it."""

import logging
import time
from collections import Counter
from typing import Literal

from skilleval.scheduling.jobs import Failure

log = logging.getLogger(__name__)
# Each count is of jobs that failed one after another with all their retries used.
_UNREACHABLE_TO_GIVE_UP = 3
_OUTAGES_TO_SKIP_A_SKILL = 6
_SKILLS_TO_GIVE_UP = 3
_OUTAGES_TO_GIVE_UP = 12


class Health:
    """Gives up on a dead model, without mistaking one skill's trouble for the model's."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.answered_call_began: float | None = None
        """When the latest call that succeeded was made."""
        self._failing_since: float | None = None
        self._announced: set[str] = set()
        self._fatal: Failure | None = None
        self._latest: Failure | None = None
        self._unreachable = 0
        self._outages_by_skill: Counter[int] = Counter()

    def note_answer(self, began: float) -> None:
        self.answered_call_began = max(began, self.answered_call_began or began)
        self._failing_since = None
        if "outage" in self._announced:
            self._announced.discard("outage")
            log.warning("%s answers again", self.name)

    def note_failure(self) -> float:
        """For how many seconds every call has failed."""
        since = self._failing_since = self._failing_since or time.monotonic()
        return time.monotonic() - since

    def announce(self, trouble: Literal["outage", "rate_limit"], message: str) -> None:
        if trouble not in self._announced:
            self._announced.add(trouble)
            log.warning("%s %s", self.name, message)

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
