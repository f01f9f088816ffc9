"""Mistakes that the user can mend, and findings about their files."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Literal

from msgspec import Struct


class ExitCode(IntEnum):
    PASSED = 0
    FAILED = 1
    INVALID = 2
    INCOMPLETE = 3


class UserError(Exception):
    """An ordinary mistake. Its text is one line with the file, the place and the cure."""

    exit_code = ExitCode.INVALID


class StoppedError(UserError):
    """A build cannot go on."""

    exit_code = ExitCode.INCOMPLETE


class Finding(Struct, frozen=True):
    """Something worth telling an author that does not stop the reading."""

    level: Literal["error", "warning", "info"]
    rule: str
    message: str
    file: str = ""
    """Relative to the skill's folder, or to the project for a file outside it."""
    line: int | None = None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """The tail of a message about an unknown word: the nearest choice, or all of them if few."""
    from difflib import get_close_matches

    known = sorted(choices)
    if nearest := get_close_matches(word, known, n=1):
        return f'; did you mean "{nearest[0]}"?'
    return f"; choose from {', '.join(known)}" if 0 < len(known) <= 24 else ""
