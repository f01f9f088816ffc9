"""Strangers' regular expressions, compiled and searched within limits."""

import re
from collections.abc import Iterator
from functools import lru_cache

import regex

from skilleval.checks.javascript_patterns import from_javascript, split_literal
from skilleval.checks.verdict import listed
from skilleval.checks.words import plainly_typed, visible

SEARCH_SECONDS = 2.0
FLAGS = {"i": regex.IGNORECASE, "m": regex.MULTILINE, "s": regex.DOTALL, "x": regex.VERBOSE}
JAVASCRIPT = "j"
"""The flag for JavaScript's own meaning of `\\d`, `\\w`, `\\b` and `$`."""
# The engine writes out every required repeat, so `(a{9999}){9999}` would take minutes and gigabytes.
_MOST_STEPS = 50_000
_TOKEN = re.compile(r"\\.|\{\s*(\d{1,12})[\d,\s]{0,30}\}|.", re.DOTALL)
_SYNTAX = re.compile(
    r"\\(?:[pPNxu]\{[^}]*\}|x..|u....|.)|\[\^?(?:\\.|[^]\\])*\]|\{[\d,]*\}|\(\?[a-z]+", re.DOTALL
)
_PLAIN = re.compile(r"(?:\\[^\w]|[^\\.^$*+?{}\[\]()|])+")


@lru_cache(maxsize=1024)
def _compile(pattern: str, flags: str) -> "regex.Pattern[str] | str":
    """The compiled pattern, or why there is none."""
    if len(pattern) > _MOST_STEPS or _is_too_large(pattern):
        return f"it spells out more than {_MOST_STEPS:,} steps"
    try:
        if JAVASCRIPT not in flags and (literal := split_literal(pattern)):
            pattern, flags = literal[0], flags + literal[1]
        translated = from_javascript(pattern, strictly=JAVASCRIPT in flags, multiline="m" in flags)
        return regex.compile(translated, sum(FLAGS.get(letter, 0) for letter in set(flags)))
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


def doubts_about(pattern: str, flags: str) -> Iterator[tuple[str, str]]:
    if isinstance(problem := _compile(pattern, flags), str):
        cause = f"the pattern {listed([pattern])} does not compile ({problem})"
        yield "broken-pattern", f"{cause}, so it is matched literally"
    elif (literal := split_literal(pattern)) and not literal[1]:
        cause = f"the slashes around {listed([pattern])} are read as JavaScript's, and are not sought"
        yield "slashed-pattern", f"{cause}; drop them, or write \\/ to seek one"


def as_typed(text: str, *patterns: str) -> list[str]:
    """The text and, where patterns seek words or figures, the other ways to type it."""
    spelled_out = _SYNTAX.sub("", "|".join(patterns).replace("\\d", "0"))
    if text.isascii() or not any(map(str.isalnum, spelled_out)):
        return [text]
    return list(dict.fromkeys([text, visible(text), plainly_typed(text)]))


def choices_of(pattern: str) -> list[str]:
    """Roughly the texts of which a pattern must find one. Empty where it may be met by an absence."""
    return [] if "(?!" in pattern else pattern.replace("\\", "").split("|")


def in_words(pattern: str) -> str:
    """What a pattern seeks, for evidence: its words where it is no more than words."""
    bare = re.sub(r"^\(\?[a-z]+\)|\\b", "", (split_literal(pattern) or (pattern,))[0])
    bare = re.sub(r"\\s[+*]?", " ", re.sub(r"^\((?:\?:)?([^()]*)\)$", r"\1", bare))
    choices = bare.split("|")
    if all(map(_PLAIN.fullmatch, choices)):
        return ("any of " if len(choices) > 1 else "") + listed(
            re.sub(r"\\(.)", r"\1", each) for each in choices
        )
    words = re.findall(r"[^\W\d_][\w' -]*\w", _SYNTAX.sub("|", re.sub(r"\(\?P?<\w+>", "", bare)))
    return f"text of the expected form{f', around {listed(dict.fromkeys(words))}' if words else ''}"


def search(pattern: str, text: str, flags: str = "", start: int = 0) -> tuple[int, int] | None:
    """Where a pattern first matches, literally if it does not compile. Raises TimeoutError."""
    compiled = _compile(pattern, flags)
    if isinstance(compiled, str):
        found = re.compile(re.escape(pattern), re.IGNORECASE if "i" in flags else 0).search(text, start)
        return found.span() if found else None
    match = compiled.search(text, start, timeout=SEARCH_SECONDS)
    return match.span() if match else None
