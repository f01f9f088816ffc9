"""Which stored result stands for a key: the newest that is neither outdated nor set aside by `rerun=`."""

import threading
from collections.abc import Sequence

from skilleval.scheduling.jobs import Job
from skilleval.store.entries import Entry, Store

_RERUN_KINDS = ("run", "trigger")


class CurrentResults:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._set_aside: set[str] = set()
        self._lock = threading.Lock()

    def find(self, job: Job, key: str) -> Entry | None:
        if key in self._set_aside:
            return None
        # What this build has just bought stands, or it would be bought at every look-up.
        is_outdated = None if key in self._store.written else getattr(job, "is_outdated", None)
        entries = self._store.versions(key)
        return next((each for each in entries if not (is_outdated and is_outdated(bytes(each.value)))), None)

    def set_aside(self, job: Job, keys: Sequence[str]) -> None:
        """Have the execution model's work bought once more. Nothing on disk changes yet."""
        if job.kind in _RERUN_KINDS:
            with self._lock:
                self._set_aside.update(key for key in keys if key not in self._store.written)

    def add(self, key: str, value: bytes, cost_usd: float | None) -> Entry:
        """The first new result retires all that was set aside, so a stopped rerun never mixes old and new."""
        with self._lock:
            if key in self._set_aside:
                for old in self._set_aside:
                    self._store.retire(old)
                self._set_aside.clear()
            return self._store.put(key, value, cost_usd)
