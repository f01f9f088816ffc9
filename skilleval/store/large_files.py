"""The large files inside results, each kept once under its hash."""

import binascii
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from skilleval.project.files import digest_bytes, write_file

# Bytes are base64 in JSON. Below this size a file of its own would save nothing.
_LARGE_BASE64 = re.compile(rb'"([A-Za-z0-9+/]{8192,}+={0,2})(?=")')


class LargeFile(Struct, frozen=True):
    offset: int
    """Where its base64 belongs in the entry's value."""
    digest: str


class LargeFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._sound: set[str] = set()

    def take_out(self, value: bytes) -> tuple[bytes, tuple[LargeFile, ...]]:
        """Store the large files of this JSON. Returns it with an empty string in the place of each."""
        rest, files, position = bytearray(), [], 0
        for found in _LARGE_BASE64.finditer(value):
            start, end = found.span(1)
            if _decodes_without_loss(encoded := memoryview(value)[start:end]):
                rest += value[position:start]
                files.append(LargeFile(len(rest), self._add(binascii.a2b_base64(encoded))))
                position = end
        return bytes(rest) + value[position:], tuple(files)

    def put_back(self, rest: bytes, files: Iterable[LargeFile]) -> bytes:
        pieces, position = [], 0
        for file in files:
            encoded = binascii.b2a_base64((self.folder / file.digest).read_bytes(), newline=False)
            pieces += [rest[position : file.offset], encoded]
            position = file.offset
        return b"".join([*pieces, rest[position:]])

    def is_sound(self, digest: str) -> bool:
        if digest not in self._sound:
            path = self.folder / digest
            if not (path.is_file() and digest_bytes(path.read_bytes()) == digest):
                return False
            self._sound.add(digest)
        return True

    def paths(self) -> Iterator[Path]:
        return self.folder.glob("[!.]*")

    def _add(self, content: bytes) -> str:
        if not self.is_sound(digest := digest_bytes(content)):
            # Or git might change the line endings, and with them the hash.
            write_file(self.folder / ".gitattributes", "* -text\n")
            write_file(self.folder / digest, content)
            self._sound.add(digest)
        return digest


def _decodes_without_loss(encoded: memoryview) -> bool:
    """Text can look like base64."""
    tail = encoded[-4:]
    return len(encoded) % 4 == 0 and binascii.b2a_base64(binascii.a2b_base64(tail), newline=False) == tail
