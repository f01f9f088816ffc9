"""The JSON files that skilleval writes: typed records, each with a `format` number."""

from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from skilleval.project.errors import UserError
from skilleval.project.files import write_file

FORMAT = 1
R = TypeVar("R", bound=Struct)


class _Header(Struct):
    format: int = FORMAT


def write_record(path: Path, record: Struct) -> None:
    """Write a record as indented JSON. Its class declares `format: int = FORMAT`."""
    write_file(path, msgspec.json.format(msgspec.json.encode(record), indent=1) + b"\n")


def read_record(path: Path, kind: type[R]) -> R:
    content = path.read_bytes()
    try:
        if (found := msgspec.json.decode(content, type=_Header).format) > FORMAT:
            raise UserError(f"{path}: format {found} is from a later release; upgrade skilleval")
        return msgspec.json.decode(content, type=kind)
    except msgspec.DecodeError as error:
        raise UserError(f"{path}: {error}; restore the file, or delete it and build again") from error


def read_optional(path: Path, kind: type[R]) -> R | None:
    return read_record(path, kind) if path.is_file() else None
