"""What an unfinished job has done so far, so that a later build goes on from there."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from skilleval.project.files import digest_value
from skilleval.project.secrets import redact
from skilleval.store.entries import Store

JOURNALS = ".unfinished"


class CallJournal:
    def __init__(self, store_folder: Path, keys: Sequence[str], key_names: Sequence[str | None]) -> None:
        self._steps = Store(store_folder / JOURNALS / digest_value(keys))
        self._earlier = set(self._steps.keys())
        self._key_names = key_names

    def keep(self, step: str, value: bytes, cost_usd: float | None) -> None:
        self._steps.put(digest_value(step), redact(value.decode(), self._key_names).encode(), cost_usd)

    def recall(self, step: str) -> bytes | None:
        """Each step of an earlier try, once: a job that asks the same again wants a new answer."""
        if (key := digest_value(step)) not in self._earlier:
            return None
        self._earlier.remove(key)
        entry = self._steps.get(key)
        return bytes(entry.value) if entry else None

    def discard(self) -> None:
        shutil.rmtree(self._steps.folder, ignore_errors=True)
