"""Strangers' regular expressions, compiled and searched within limits."""

import re
from functools import lru_cache

import regex

from skilleval.suites.place import Place
from skilleval.suites.values import excerpt

SEARCH_SECONDS = 2.0
FLAGS = {"i": regex.IGNORECASE, "m": regex.MULTILINE, "s": regex.DOTALL, "x": regex.VERBOSE}
# The engine writes out every required repeat, so `(a{9999}){9999}` would take minutes and gigabytes.
_MOST_STEPS = 50_000
_TOKEN = re.compile(r"\\.|\{\s*(\d{1,12})[\d,\s]{0,30}\}|.", re.DOTALL)


@lru_cache(maxsize=1024)
def _compile(pattern: str, flags: str) -> "regex.Pattern[str] | str":
    """The compiled pattern, or why there is none."""
    if len(pattern) > _MOST_STEPS or _is_too_large(pattern):
        return f"it spells out more than {_MOST_STEPS:,} steps"
    try:
        return regex.compile(pattern, sum(FLAGS[letter] for letter in set(flags)))
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        return str(error)


def _is_too_large(pattern: str) -> bool:
    totals, last = [0], 0
    for token in _TOKEN.finditer(pattern):
        if token[0] == "(":
            totals.append(0)
            continue
        if token[1] or token[0] == "+":
            added = last * int(token[1] or 1)
            last += added
        else:
            added = last = totals.pop() if token[0] == ")" and len(totals) > 1 else 1
        totals[-1] += added
        if totals[-1] > _MOST_STEPS:
            return True
    return False


def note_if_broken(pattern: str, flags: str, place: Place) -> None:
    if isinstance(problem := _compile(pattern, flags), str):
        message = f'the pattern "{excerpt(pattern)}" does not compile ({problem}), so it is matched literally'
        place.note("broken-pattern", message)


def search(pattern: str, text: str, flags: str = "", start: int = 0) -> tuple[int, int] | None:
    """Where a pattern first matches, literally if it does not compile. Raises TimeoutError."""
    compiled = _compile(pattern, flags)
    if isinstance(compiled, str):
        found = re.compile(re.escape(pattern), re.IGNORECASE if "i" in flags else 0).search(text, start)
        return found.span() if found else None
    match = compiled.search(text, start, timeout=SEARCH_SECONDS)
    return match.span() if match else None
