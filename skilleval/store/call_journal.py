"""What an unfinished job has done so far, so that a later build goes on from there.

Each try appends its steps to a file of its own, an entry to a line, so stores still merge by copying.
"""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from skilleval.project.files import digest_value, write_through
from skilleval.store.entries import Entry, Store

_JOURNALS = "unfinished"


class CallJournal:
    def __init__(self, store: Store, keys: Sequence[str]) -> None:
        # With the version in the name, a job that is bought anew never replays the try before it.
        name = f"{keys[0]}-{digest_value([keys, store.newest_version(keys[0])])[:12]}"
        self._steps = Store(store.folder.joinpath(_JOURNALS, name))
        self._file = self._steps.folder / f"{time.time_ns()}.jsonl"
        self.has_grown = False
        self.is_resumed = self._steps.folder.is_dir()
        self._earlier = self._read() if self.is_resumed else {}

    def rewind(self) -> None:
        """Make all that is kept so far an earlier try's."""
        self._earlier = self._read()

    def paid_usd(self) -> float | None:
        """None if nothing of known price is kept."""
        costs = (entry.cost_usd for entry in self._earlier.values())
        return max((cost for cost in costs if cost is not None), default=None)

    def keep(self, step: str, value: bytes, cost_so_far_usd: float | None) -> None:
        self._earlier.pop(key := digest_value(step), None)
        entry = self._steps.pack(key, value, cost_so_far_usd)
        self._steps.folder.mkdir(parents=True, exist_ok=True)
        # The break comes first, to end any line that a full disk cut short.
        write_through(self._file, "ab", b"\n" + msgspec.json.encode(entry))
        self.has_grown = True

    def recall(self, step: str) -> Entry | None:
        """Each step of an earlier try, once: a job that asks the same again wants a new answer."""
        entry = self._earlier.pop(digest_value(step), None)
        return entry and self._steps.unpack(entry)

    def discard(self) -> None:
        try:
            # Most hold this try's file alone, for which rmtree makes five times the system calls.
            self._file.unlink()
            self._steps.folder.rmdir()
        except OSError:
            shutil.rmtree(self._steps.folder, ignore_errors=True)

    def _read(self) -> dict[str, Entry]:
        """The last entry of each step. One that a kill or a fault has damaged is done again."""
        entries = {}
        for path in sorted(self._steps.folder.glob("*.jsonl")):
            for line in path.read_bytes().splitlines():
                with suppress(msgspec.DecodeError, UnicodeDecodeError):
                    if self._steps.is_sound(entry := msgspec.json.decode(line, type=Entry)):
                        entries[entry.key] = entry
        return entries


def journal_folders(store: Store) -> Iterator[tuple[str, Path]]:
    """Each unfinished job's first key, and its folder."""
    return ((path.name.partition("-")[0], path) for path in store.folder.glob(f"{_JOURNALS}/*/"))
