"""Checks on the words of an output."""

import re

from skilleval.grading.checks.base import TypedCheck, listed
from skilleval.grading.checks.markdown import Heading, headings
from skilleval.grading.checks.outputs import output_text
from skilleval.grading.verdicts import Attempt, Verdict
from skilleval.suites.patterns import search
from skilleval.suites.values import excerpt
from skilleval.suites.words import comparable, holds_term

_DECORATION = re.compile(r"\A[\W_]*(?:\d+(?:\.\d+)*[.)、](?!\d)\s*)?(?=\w)|[:：]\Z")


class _Terms(TypedCheck, frozen=True):
    values: list[str]
    path: str = ""
    case_sensitive: bool = False
    whole_words: bool = False

    def found(self, attempt: Attempt) -> list[str]:
        text = comparable(output_text(attempt, self.path), self.case_sensitive)
        return [
            term
            for term in self.values
            if holds_term(text, comparable(term, self.case_sensitive), self.whole_words)
        ]


class Contains(_Terms, frozen=True):
    def grade(self, attempt: Attempt) -> Verdict:
        found = self.found(attempt)
        missing = [term for term in self.values if term not in found]
        return Verdict(
            not missing, f"Not found: {listed(missing)}." if missing else f"Found {listed(found)}."
        )


class ContainsAny(_Terms, frozen=True):
    def grade(self, attempt: Attempt) -> Verdict:
        found = self.found(attempt)
        return Verdict(
            bool(found), f"Found {listed(found)}." if found else f"Not found: {listed(self.values)}."
        )


class NotContains(_Terms, frozen=True):
    def grade(self, attempt: Attempt) -> Verdict:
        found = self.found(attempt)
        return Verdict(
            not found, f"Found {listed(found)}." if found else f"Not found: {listed(self.values)}."
        )


class Regex(TypedCheck, frozen=True):
    pattern: str
    path: str = ""
    flags: str = ""

    def grade(self, attempt: Attempt) -> Verdict:
        return pattern_verdict(self.pattern, self.flags, output_text(attempt, self.path))


class NotRegex(Regex, frozen=True):
    def grade(self, attempt: Attempt) -> Verdict:
        verdict = super().grade(attempt)
        return Verdict(not verdict.passed, verdict.evidence)


class OrderedContent(TypedCheck, frozen=True):
    patterns: list[str]
    path: str = ""
    flags: str = ""

    def grade(self, attempt: Attempt) -> Verdict:
        text, position = output_text(attempt, self.path), 0
        for pattern in self.patterns:
            if (span := search(pattern, text, self.flags, position)) is None:
                return Verdict(
                    False, f"No match for {listed([pattern])}{' after the one before' if position else ''}."
                )
            position = span[1]
        return Verdict(True, f"Matched in order: {listed(self.patterns)}.")


class Section(TypedCheck, frozen=True):
    values: list[str]
    path: str = ""
    case_sensitive: bool = False

    def grade(self, attempt: Attempt) -> Verdict:
        present = headings(output_text(attempt, self.path))
        missing = [title for title in self.values if not any(self._is_it(found, title) for found in present)]
        if missing:
            return Verdict(
                False, f"No heading {listed(missing)}. Headings: {listed(h.plain for h in present)}."
            )
        return Verdict(True, f"Found the heading {listed(self.values)}.")

    def _is_it(self, heading: Heading, title: str) -> bool:
        """A number, an emoji or a closing colon does not make it another section."""
        bare, wanted = (_DECORATION.sub("", text.strip()) for text in (heading.plain, title))
        if comparable(bare, self.case_sensitive) == comparable(wanted, self.case_sensitive):
            return True
        return not self.case_sensitive and heading.is_titled(title)


def pattern_verdict(pattern: str, flags: str, text: str) -> Verdict:
    if (span := search(pattern, text, flags)) is None:
        return Verdict(False, f"No match for {listed([pattern])}.")
    return Verdict(True, f'Matched "{excerpt(text[span[0] : span[1]])}".')
