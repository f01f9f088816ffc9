"""Whether a file has changed, by content. doit's own check misses an edit that keeps the mtime."""

import hashlib
import os
from functools import cache

import skilleval
from skilleval.project.files import digest_value

ABSENT = "absent"


def digest_file(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return hashlib.sha256(file.read()).hexdigest()[:24]
    except OSError:
        return ABSENT


def _signature(path: str) -> str:
    """Changes with every write: unlike the mtime, the ctime cannot be set back."""
    try:
        status = os.stat(path)
    except OSError:
        return ABSENT
    return f"{status.st_size}-{status.st_ctime_ns}-{status.st_ino}"


@cache
def engine_digest() -> str:
    """Changes with skilleval's code and templates, so that an upgrade redoes all that is free."""
    paths = [
        os.path.join(folder, name)
        for folder, _, names in os.walk(os.path.dirname(skilleval.__file__))
        if not folder.endswith("__pycache__")
        for name in names
    ]
    return digest_value([digest_file(path) for path in sorted(paths)])[:12]


class FileDigests:
    def __init__(self) -> None:
        self._sources: dict[str, str] = {}

    def source(self, path: str) -> str:
        """A source's digest, taken once before any task reads it, so that a later edit shows next time."""
        if path not in self._sources:
            self._sources[path] = digest_file(path)
        return self._sources[path]

    def stamp(self, path: str) -> str:
        return self._sources.get(path) or f"{digest_file(path)} {_signature(path)}"

    def has_changed(self, path: str, stamp: str) -> bool:
        digest, _, signature = stamp.partition(" ")
        if path in self._sources:
            return self._sources[path] != digest
        return signature != _signature(path) and digest != digest_file(path)

    def forget(self) -> None:
        self._sources.clear()
