"""Files as values, and writes that a crash cannot leave half done."""

import hashlib
import os
import threading
from functools import cached_property
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct


def digest_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest_value(value: object) -> str:
    """A hash of JSON-like data that does not depend on the order of its keys."""
    return digest_bytes(msgspec.json.encode(value, order="sorted"))


class File(Struct, frozen=True, dict=True):
    """A regular file, read once, so that an edit during a build cannot change it under a run."""

    path: str
    """Relative, with forward slashes and no `..`."""
    content: bytes
    executable: bool = False

    @cached_property
    def digest(self) -> str:
        return digest_bytes(self.content)

    @property
    def text(self) -> str | None:
        """The content with plain line endings, or None for a binary file."""
        try:
            return None if b"\0" in self.content else decode_text(self.content)
        except UnicodeDecodeError:
            return None


def decode_text(content: bytes) -> str:
    """UTF-8 with or without a BOM, in any line ending."""
    return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")


def write_file(path: Path, content: str | bytes) -> None:
    """Write atomically, and leave a file that already has this content untouched."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    # As strings, which is a fifth quicker than pathlib, and each run has several files.
    folder = os.path.dirname(path) or "."
    try:
        if os.path.getsize(path) == len(data) and path.read_bytes() == data:
            return
    except FileNotFoundError:
        if not os.path.isdir(folder):
            os.makedirs(folder, exist_ok=True)
    draft = os.path.join(folder, f".{os.getpid()}-{threading.get_ident()}.tmp")
    try:
        write_through(draft, "wb", data)
        os.replace(draft, path)
    except OSError:
        Path(draft).unlink(missing_ok=True)
        raise


def write_through(path: str | Path, mode: Literal["wb", "ab"], data: bytes) -> None:
    """With no buffer, whose set-up takes system calls. In a busy build each is a wait for other threads."""
    with open(path, mode, buffering=0) as file:
        rest = memoryview(data)
        while rest:
            rest = rest[file.write(rest) :]
