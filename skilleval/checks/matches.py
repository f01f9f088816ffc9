"""Checks that an output matches a pattern."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import product

from skilleval.checks.base import Check, Flags, Glob, Pattern, also
from skilleval.checks.finished_run import FinishedRun
from skilleval.checks.outputs import Target, read_output
from skilleval.checks.patterns import as_typed, choices_of, doubts_about, in_words, search
from skilleval.checks.verdict import Verdict, listed

_APOSTROPHE = re.compile(r"(?<=\w)’(?=\w)")


class Regex(Check, frozen=True):
    aliases = also("contains_pattern", "output_contains", "behavior_contains", "regex_match", "content")
    # In this dialect `^` is the start of a line; under `regex`, authors rely on it being that of the text.
    aliases |= also("matches_regex") | also("content_contains", flags="m")
    value_field = "pattern"
    accepts = (
        "the pattern (Python or JavaScript) is found in the answer or the files written. Case matters "
        'without the flag "i", and ^ and $ mean the whole text without "m".'
    )
    example = '{"pattern": "...", "flags": "i"}'
    pattern: Pattern
    path: Glob = ""
    flags: Flags = ""
    target: Target = "output"

    def grade(self, run: FinishedRun) -> Verdict:
        reading = read_output(run, self.path, self.target)
        texts = [reading.text]
        if run.questions and self.target == "output" and not self.path:
            texts.append("\n\n".join([reading.text, *run.questions]))
        for text in texts:
            if (found := first_match(self.pattern, self.flags, text)) is not None:
                return Verdict(
                    True, f"Found {listed([found])}." if found else "The text has the expected form."
                )
        reading.require_whole([self.pattern])
        return Verdict(False, f"Not found: {in_words(self.pattern)}.")

    def doubts(self) -> Iterator[tuple[str, str]]:
        return doubts_about(self.pattern, self.flags)

    def demands(self) -> list[list[str]]:
        return [choices_of(self.pattern)]


class NotRegex(Regex, frozen=True):
    aliases = also(
        *("not_contains_pattern", "output_not_contains", "behavior_not_contains", "regex_not_match"),
        *("not_regex_match", "regex_no_match", "not_content", "content_not", "regex_absent"),
        *("not_output_contains", "not_content_contains", "not_behavior_contains"),
    ) | also("content_not_contains", flags="m")
    accepts = "the pattern is not found."

    def grade(self, run: FinishedRun) -> Verdict:
        return super().grade(run).negated()

    def demands(self) -> list[list[str]]:
        return []


class OrderedContent(Check, frozen=True):
    accepts = "each pattern is found after the one before."
    example = '{"patterns": ["...", "..."]}'
    patterns: list[str]
    path: Glob = ""
    flags: Flags = ""

    def grade(self, run: FinishedRun) -> Verdict:
        reading = read_output(run, self.path)
        found = max(map(self._in_order, as_typed(reading.text, *self.patterns)), key=len)
        if len(found) == len(self.patterns):
            return Verdict(True, f"Found in order: {listed(found)}.")
        missing = self.patterns[len(found)]
        reading.require_whole([missing])
        return Verdict(
            False, f"Not found{f' after {listed(found[-1:])}' if found else ''}: {in_words(missing)}."
        )

    def doubts(self) -> Iterator[tuple[str, str]]:
        for pattern in self.patterns:
            yield from doubts_about(pattern, self.flags)

    def demands(self) -> list[list[str]]:
        return list(map(choices_of, self.patterns))

    def _in_order(self, text: str) -> list[str]:
        found, position = [], 0
        for pattern in self.patterns:
            if (span := search(pattern, text, self.flags, position)) is None:
                break
            found.append(text[span[0] : span[1]])
            position = span[1]
        return found


def first_match(pattern: str, flags: str, text: str) -> str | None:
    patterns = dict.fromkeys([pattern, _APOSTROPHE.sub("'", unicodedata.normalize("NFC", pattern))])
    for sought, typed in product(patterns, as_typed(text, pattern)):
        if span := search(sought, typed, flags):
            return typed[span[0] : span[1]]
    return None
