"""What an unfinished job has done so far, so that a later build goes on from there."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from skilleval.project.files import digest_value
from skilleval.store.entries import Entry, Store

_JOURNALS = "unfinished"


class CallJournal:
    def __init__(self, store: Store, keys: Sequence[str]) -> None:
        # With the version in the name, a job that is bought anew never replays the try before it.
        name = f"{keys[0]}-{digest_value([keys, store.newest_version(keys[0])])[:12]}"
        self._steps = Store(store.folder / _JOURNALS / name)
        self.is_resumed = self._steps.folder.is_dir()
        self._earlier = set(self._steps.keys()) if self.is_resumed else set()

    @property
    def has_grown(self) -> bool:
        return bool(self._steps.written)

    def rewind(self) -> None:
        """Make all that is kept so far an earlier try's."""
        self._earlier |= self._steps.written

    def paid_usd(self) -> float | None:
        """None if nothing of known price is kept."""
        entries = (entry for key in self._earlier for entry in self._steps.versions(key))
        return max((entry.cost_usd for entry in entries if entry.cost_usd is not None), default=None)

    def keep(self, step: str, value: bytes, cost_so_far_usd: float | None) -> None:
        self._earlier.discard(key := digest_value(step))
        self._steps.put(key, value, cost_so_far_usd)

    def recall(self, step: str) -> Entry | None:
        """Each step of an earlier try, once: a job that asks the same again wants a new answer."""
        if (key := digest_value(step)) not in self._earlier:
            return None
        self._earlier.remove(key)
        return self._steps.get(key)

    def discard(self) -> None:
        shutil.rmtree(self._steps.folder, ignore_errors=True)


def journal_folders(store: Store) -> Iterator[tuple[str, Path]]:
    """Each unfinished job's first key, and its folder."""
    return ((path.name.partition("-")[0], path) for path in store.folder.glob(f"{_JOURNALS}/*/"))
