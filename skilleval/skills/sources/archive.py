"""Reading a `.zip` or `.skill` archive without trusting its names or its sizes."""

import io
import stat
import zipfile
import zlib
from collections.abc import Sequence

from skilleval.project.errors import UserError
from skilleval.skills.sources.tree import ListedFile, contained_path

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)
# Only these two can be unpacked a bounded amount at a time.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ENCRYPTED = 0x1


class ZipTree:
    def __init__(self, content: bytes) -> None:
        try:
            self._archive = zipfile.ZipFile(io.BytesIO(content))
        except _DAMAGE as error:
            raise UserError("not a zip archive; a .skill file is one too") from error
        members = (
            _member(info) for info in self._archive.infolist() if not info.filename.endswith(("/", "\\"))
        )
        self.members = [
            member for member in members if member.path and not member.path.startswith("__MACOSX/")
        ]

    def read(self, members: Sequence[ListedFile]) -> list[bytes]:
        return [self._read(member) for member in members]

    def _read(self, member: ListedFile) -> bytes:
        try:
            with self._archive.open(member.handle) as stream:
                return stream.read(member.size)
        except _DAMAGE as error:
            raise UserError(f'"{member.path}" is damaged in the archive; pack it again') from error


def _member(info: zipfile.ZipInfo) -> ListedFile:
    path = contained_path(info.filename)
    if info.flag_bits & _ENCRYPTED or info.compress_type not in _BOUNDED_METHODS:
        raise UserError(f'"{path}" is encrypted or not deflated; pack the archive again with plain zip')
    mode = info.external_attr >> 16
    return ListedFile(path, info.file_size, info.filename, bool(mode & 0o100), stat.S_ISLNK(mode))
