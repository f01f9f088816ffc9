"""Generated lines in files that people also write in.

Each generated line ends in a hash of itself. A line with no mark, or with one that no longer fits
because someone edited the line, is a person's and stays byte for byte.
"""

import re
from collections.abc import Sequence

from skilleval.project.files import digest_bytes
from skilleval.project.terminal import visible

_MARK = re.compile(r" <!-- learned:([0-9a-f]{6}) -->")


def without_marks(text: str) -> str:
    return _MARK.sub("", text)


def with_managed_lines(text: str, lines: Sequence[str]) -> str:
    """The text with these lines where its generated ones began, or at its end."""
    old = text.split("\n")
    managed = [number for number, line in enumerate(old) if _is_managed(line)]
    new = [_marked(line) for line in lines]
    if managed:
        rest = [line for line in old[managed[0] :] if not _is_managed(line)]
        return "\n".join([*old[: managed[0]], *new, *rest])
    if not new:
        return text
    gap = "" if not text or text.endswith("\n\n") else "\n" if text.endswith("\n") else "\n\n"
    return text + gap + "\n".join(new) + "\n"


def _marked(line: str) -> str:
    # Models and strangers name some of what these lines hold, and must not be able to end one early.
    flat = visible(" ".join(line.replace("<", "‹").split()))
    return f"{flat} <!-- learned:{_checksum(flat)} -->"


def _is_managed(line: str) -> bool:
    line = line.rstrip()
    found = _MARK.search(line)
    return found is not None and found.end() == len(line) and found[1] == _checksum(line[: found.start()])


def _checksum(line: str) -> str:
    return digest_bytes(line.encode(errors="replace"))[:6]
