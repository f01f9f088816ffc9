"""The process that parses one file: `KIND [FIRST MOST]`, the file on stdin, a `Reply` on stdout."""

import sys
from contextlib import suppress
from importlib import import_module
from io import BytesIO

import msgspec
from msgspec import Struct

from skilleval.documents.contents import Document, Locked, Picture, Unreadable

MOST_SECONDS = 30
MOST_MEGABYTES = 1000
MOST_UNPACKED_BYTES = 200_000_000
MOST_CHARACTERS = 5_000_000
_READERS = {"xlsx": "workbook", "docx": "word_file", "pptx": "deck", "pdf": "pdf"}
_OLD_OR_LOCKED = b"\xd0\xcf\x11\xe0"


class Reply(Struct, frozen=True):
    document: Document | None = None
    pictures: tuple[Picture, ...] = ()
    problem: str = ""
    is_locked: bool = False


def _reply(content: bytes, kind: str, *picture_range: str) -> Reply:
    try:
        if kind in ("xlsx", "docx", "pptx"):
            _check_package(content)
        if picture_range:
            from skilleval.documents.pictures import pictures_in

            return Reply(pictures=pictures_in(content, kind, *map(int, picture_range)))
        document: Document = import_module(f"skilleval.documents.{_READERS[kind]}").read(content)
        if len(document.text) > MOST_CHARACTERS:
            raise Unreadable(f"holds more than the {MOST_CHARACTERS:,} characters that are read")
        return Reply(document)
    except Unreadable as reason:
        return Reply(problem=str(reason), is_locked=isinstance(reason, Locked))
    except MemoryError:
        return Reply(problem=f"needs more than {MOST_MEGABYTES:,} MB of memory to read")
    except ImportError as error:
        return Reply(problem=f"needs a reader that is not installed ({error}); install skilleval again")
    except Exception as error:  # On a damaged file, a parser may raise anything.
        cause = " ".join(str(error).split()).partition(" <_io.")[0][:120].strip('".')
        return Reply(problem=f"is not a valid {kind} file ({cause or type(error).__name__})")


def _check_package(content: bytes) -> None:
    from zipfile import ZipFile

    if content.startswith(_OLD_OR_LOCKED):
        raise Locked("is protected by a password, or in the Office format of before 2007")
    if sum(member.file_size for member in ZipFile(BytesIO(content)).infolist()) > MOST_UNPACKED_BYTES:
        raise Unreadable(f"unpacks to more than the {MOST_UNPACKED_BYTES // 10**6} MB that are read")


def _limit_this_process() -> None:
    # Windows has no such limits, and macOS refuses that on memory.
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
        resource.setrlimit(resource.RLIMIT_AS, (MOST_MEGABYTES * 10**6,) * 2)


if __name__ == "__main__":
    _limit_this_process()
    # The readers load numpy if they can, and its threads alone may reserve more than the limit.
    sys.modules["numpy"] = None  # type: ignore[assignment]
    sys.stdout.buffer.write(msgspec.msgpack.encode(_reply(sys.stdin.buffer.read(), *sys.argv[1:])))
