"""One immutable, checksummed file for each result.

A file is named `<key>.<version>-<hash of its bytes>.json`, so no name ever has two contents, and two
stores merge without conflict, by copying or in git. `<key>.json`, of earlier releases, is version 0.
"""

import logging
import os
import re
import shutil
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from skilleval.project.errors import UserError
from skilleval.project.files import digest_bytes, write_file
from skilleval.project.records import FORMAT
from skilleval.store.large_files import LargeFile, LargeFiles

log = logging.getLogger(__name__)
_KEY_LENGTH = 64
_NAME = re.compile(r"[0-9a-f]{64}\.(?:json|\d+-[0-9a-f]+\.json|\d+-retired)")


class Entry(Struct, frozen=True, omit_defaults=True):
    format: int
    key: str
    checksum: str
    """Of `value`, byte for byte."""
    cost_usd: float | None
    value: Raw
    files: tuple[LargeFile, ...] = ()
    """Those that were taken out of `value`."""


@dataclass(frozen=True)
class LargeResult:
    """A stored result whose large files stay on disk until it is read."""

    entry: Entry
    files: LargeFiles

    def read(self) -> bytes:
        return self.files.put_back(bytes(self.entry.value), self.entry.files)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.large_files = LargeFiles(folder / "files")
        self.written: set[str] = set()
        """The keys that were put through this object."""
        self._damaged: set[Path] = set()
        self._listings: dict[str, tuple[int, dict[str, list[str]]]] = {}
        self._listing_lock = threading.Lock()

    def versions(self, key: str) -> Iterator[Entry]:
        """The sound entries since the key was last retired, newest first, without their large files."""
        return self._entries(key, self._names(key))

    def _entries(self, key: str, names: list[str]) -> Iterator[Entry]:
        for name in names:
            if name.endswith("retired"):
                return
            if entry := self.read(self.folder.joinpath(key[:2], name)):
                yield entry

    def get(self, key: str) -> Entry | None:
        """The newest entry, whole. None if it is absent or damaged."""
        entry = next(self.versions(key), None)
        return entry and self.unpack(entry)

    def pack(self, key: str, value: bytes, cost_usd: float | None) -> Entry:
        """Stores the value's large files, but not the entry."""
        rest, files = self.large_files.take_out(value)
        return Entry(FORMAT, key, digest_bytes(rest), cost_usd, Raw(rest), files)

    def unpack(self, entry: Entry) -> Entry:
        if not entry.files:
            return entry
        return replace(entry, value=Raw(LargeResult(entry, self.large_files).read()), files=())

    def result(self, entry: Entry) -> bytes | LargeResult:
        return LargeResult(entry, self.large_files) if entry.files else bytes(entry.value)

    def put(self, key: str, value: bytes, cost_usd: float | None) -> Entry:
        """Add a version, unless the newest already has this value."""
        entry, names = self.pack(key, value, cost_usd), self._names(key)
        if entry != next(self._entries(key, names), None):
            content = msgspec.json.encode(entry)
            damaged = self._damaged.intersection(self.folder.joinpath(key[:2], name) for name in names)
            self._add(key, names, f"{digest_bytes(content)[:12]}.json", content)
            for path in damaged:
                path.unlink(missing_ok=True)
        self.written.add(key)
        return entry

    def retire(self, key: str) -> None:
        """Hide the key's versions so far. They stay on disk."""
        if next(self.versions(key), None):
            self._add(key, self._names(key), "retired", b"")

    def newest_version(self, key: str) -> int:
        """-1 if no result was ever stored."""
        return next((_version(name) for name in self._names(key) if name.endswith(".json")), -1)

    def keys(self) -> Iterator[str]:
        for folder in self.folder.glob("??/"):
            yield from self._listing(folder.name)

    def paths(self, key: str) -> list[Path]:
        return [self.folder.joinpath(key[:2], name) for name in self._names(key)]

    def copy_from(self, other: "Store") -> int:
        """Take over all that another store holds. Returns how many keys were new."""
        new_keys = set(other.keys()) - set(self.keys())
        if other.folder.is_dir():
            shutil.copytree(
                other.folder, self.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("sources")
            )
        self._listings.clear()
        return len(new_keys)

    def read(self, path: Path) -> Entry | None:
        if path.suffix != ".json":
            return None
        try:
            entry = msgspec.json.decode(path.read_bytes(), type=Entry)
        except FileNotFoundError:
            return None
        except (msgspec.DecodeError, UnicodeDecodeError):
            entry = None
        if entry and entry.format > FORMAT:
            raise UserError(f"{self.folder.name}: written by a later release; upgrade skilleval")
        if entry and entry.key == path.name[:_KEY_LENGTH] and self.is_sound(entry):
            return entry
        if path not in self._damaged:
            self._damaged.add(path)
            log.warning("the stored result %s is damaged and will be redone", path.name[:12])
        return None

    def is_sound(self, entry: Entry) -> bool:
        has_its_files = all(self.large_files.is_sound(file.digest) for file in entry.files)
        return has_its_files and entry.checksum == digest_bytes(bytes(entry.value))

    def _add(self, key: str, earlier_names: list[str], ending: str, content: bytes) -> None:
        version = max(map(_version, earlier_names), default=0) + 1
        write_file(self.folder.joinpath(key[:2], f"{key}.{version}-{ending}"), content)
        # Two writes within one tick of the file system's clock leave the folder's mtime as it was.
        with self._listing_lock:
            self._listings.pop(key[:2], None)

    def _names(self, key: str) -> list[str]:
        """Newest first. Among equals, which a merge can leave, every clone picks the same."""
        return sorted(
            self._listing(key[:2]).get(key, ()), key=lambda name: (_version(name), name), reverse=True
        )

    def _listing(self, prefix: str) -> dict[str, list[str]]:
        folder = os.path.join(self.folder, prefix)
        try:
            changed = os.stat(folder).st_mtime_ns
        except FileNotFoundError:
            return {}
        with self._listing_lock:
            listed_at, names = self._listings.get(prefix, (None, {}))
            if listed_at != changed:
                names = {}
                for name in filter(_NAME.fullmatch, os.listdir(folder)):
                    names.setdefault(name[:_KEY_LENGTH], []).append(name)
                self._listings[prefix] = changed, names
            return names


def _version(name: str) -> int:
    number, dash, _ = name[_KEY_LENGTH + 1 :].partition("-")
    return int(number) if dash else 0
