"""Compiled templates, kept beside Python's own compiled files. Compiling takes a third of a second."""

from contextlib import suppress
from pathlib import Path

from jinja2.bccache import Bucket, FileSystemBytecodeCache

from skilleval.project.file_digests import engine_digest

_FOLDER = Path(__file__).with_name("__pycache__")


class TemplateCache(FileSystemBytecodeCache):
    def __init__(self, folder: Path = _FOLDER) -> None:
        super().__init__(str(folder), "%s.j2c")

    def get_source_checksum(self, source: str) -> str:
        """The compiled form also depends on the options and filters of our environments."""
        return super().get_source_checksum(engine_digest() + source)

    def dump_bytecode(self, bucket: Bucket) -> None:
        """An installation may be read-only."""
        with suppress(OSError):
            super().dump_bytecode(bucket)
