"""The way in. A file may be a stranger's, so it is parsed in a process of its own, under limits."""

import os
import subprocess
import sys
import threading
from collections import OrderedDict
from pathlib import PurePosixPath

import msgspec

from skilleval.documents.contents import Document, Locked, Picture, Unreadable
from skilleval.documents.worker import MOST_MEGABYTES, MOST_SECONDS, Reply
from skilleval.project.files import File

DOCUMENT_KINDS = {".xlsx": "xlsx", ".xlsm": "xlsx", ".docx": "docx", ".pptx": "pptx", ".pdf": "pdf"}
IMAGE_ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")
MOST_FILE_BYTES = 50_000_000
_MOST_KEPT_BYTES = 32_000_000
# The worker's own limit counts processor time, so that a busy machine changes no result.
_MOST_WAITED_SECONDS = 10 * MOST_SECONDS
_kept: OrderedDict[tuple[str, ...], bytes] = OrderedDict()
_keeping = threading.Lock()
_workers = threading.Semaphore(2)


def is_document(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in DOCUMENT_KINDS


def is_image(path: str) -> bool:
    return path.lower().endswith(IMAGE_ENDINGS)


def read_document(file: File) -> Document:
    """The contents of an xlsx, docx, pptx or pdf file. Raises Unreadable."""
    if not is_document(file.path):
        raise Unreadable("is not an xlsx, docx, pptx or pdf file")
    document = _ask(file).document
    assert document is not None
    return document


def read_pictures(file: File, first: int = 1, most: int = 8) -> tuple[Picture, ...]:
    """An image, a PDF's pages or a document's pictures, in a size and format that every provider takes.

    `first` counts from 1. Raises Unreadable.
    """
    if not (is_document(file.path) or is_image(file.path)):
        raise Unreadable("is neither a picture nor a document")
    return _ask(file, str(max(first, 1)), str(most)).pictures


def _ask(file: File, *picture_range: str) -> Reply:
    if not file.content:
        raise Unreadable("is empty")
    if len(file.content) > MOST_FILE_BYTES:
        raise Unreadable(f"is larger than the {MOST_FILE_BYTES // 10**6} MB that are read")
    arguments = (DOCUMENT_KINDS.get(PurePosixPath(file.path).suffix.lower(), "image"), *picture_range)
    key = (file.digest, *arguments)
    with _workers:
        encoded = _kept.get(key) or _run_worker(arguments, file.content)
        _keep(key, encoded)
    reply = msgspec.msgpack.decode(encoded, type=Reply)
    if reply.problem:
        raise (Locked if reply.is_locked else Unreadable)(reply.problem)
    return reply


def _keep(key: tuple[str, ...], encoded: bytes) -> None:
    with _keeping:
        _kept[key] = encoded
        _kept.move_to_end(key)
        while sum(map(len, _kept.values())) > _MOST_KEPT_BYTES:
            _kept.popitem(last=False)


def _run_worker(arguments: tuple[str, ...], content: bytes) -> bytes:
    command = [sys.executable, "-P", "-m", "skilleval.documents.worker", *arguments]
    # No key reaches a parser.
    variables = {name: os.environ[name] for name in ("SYSTEMROOT", "LD_LIBRARY_PATH") if name in os.environ}
    variables["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
    try:
        return subprocess.run(
            command,
            input=content,
            capture_output=True,
            env=variables,
            timeout=_MOST_WAITED_SECONDS,
            check=True,
        ).stdout
    except (subprocess.TimeoutExpired, subprocess.CalledProcessError):
        problem = f"could not be read within {MOST_SECONDS} s and {MOST_MEGABYTES:,} MB of memory"
        return msgspec.msgpack.encode(Reply(problem=problem))
