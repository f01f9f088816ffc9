"""One immutable, checksummed file for each result, so that two stores merge by copying."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from skilleval.project.errors import UserError
from skilleval.project.files import digest_bytes, write_file
from skilleval.project.records import FORMAT

log = logging.getLogger(__name__)


class Entry(Struct, frozen=True):
    format: int
    key: str
    checksum: str
    """Of `value`, byte for byte."""
    cost_usd: float | None
    value: Raw


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._damaged: set[str] = set()

    def path(self, key: str) -> Path:
        return self.folder.joinpath(key[:2], f"{key}.json")

    def get(self, key: str) -> Entry | None:
        """The entry, or None if it is absent or damaged."""
        try:
            entry = msgspec.json.decode(self.path(key).read_bytes(), type=Entry)
        except FileNotFoundError:
            return None
        except (msgspec.DecodeError, UnicodeDecodeError):
            entry = None
        if entry and entry.format > FORMAT:
            raise UserError(f"{self.folder.name}: written by a later release; upgrade skilleval")
        if entry and entry.key == key and entry.checksum == digest_bytes(bytes(entry.value)):
            return entry
        if key not in self._damaged:
            self._damaged.add(key)
            log.warning("the stored result %s is damaged and will be redone", key[:12])
        return None

    def put(self, key: str, value: bytes, cost_usd: float | None) -> None:
        entry = Entry(FORMAT, key, digest_bytes(value), cost_usd, Raw(value))
        write_file(self.path(key), msgspec.json.encode(entry))

    def keys(self) -> Iterator[str]:
        for path in self.folder.glob("??/*.json"):
            if re.fullmatch("[0-9a-f]{64}", path.stem):
                yield path.stem
