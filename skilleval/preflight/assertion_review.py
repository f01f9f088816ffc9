"""Assertions that cannot tell a good answer from a bad one."""

import re
from collections.abc import Iterator

from skilleval.preflight.outline import quoted
from skilleval.preflight.vocabulary import word_lists
from skilleval.project.files import digest_value
from skilleval.suites.suite import Assertion, Case

_LONGEST_LITERAL_WORDS = 8
_EXACT_WORDING = re.compile(r"\b(?:exact(?:ly)?(?: the)? (?:phrase|wording|sentence|words)|word for word)\b")
_EXACT_LENGTH = re.compile(r"\s*word_count\s*==")
_LIMITING_KINDS = frozenset(
    {"not_contains", "not_regex", "file_not_contains", "tool_not_called", "only_tools"}
)
_LIMITING_EXPRESSION = re.compile(r"\s*(?:not_contains|no_sentence_exceeds|\w+\s*(?:<|==\s*0\s*$))")
_LIMITING_PROSE = re.compile(
    r"(?:the )?(?:(?:output|response|answer|reply|summary|agent) )?"
    r"(?:is |has |uses |contains |stays |must be |should be )?"
    r"(?:does not|doesn't|do not|must not|should not|never|no|avoids"
    r"|under|at most|fewer than|less than|shorter than)\b"
    r"(?!.*(?:\b(?:but|instead|and|omit|miss|skip|drop|lose)\b|[;—]))"
)


def review_assertions(case: Case) -> Iterator[tuple[str, str]]:
    """Each fault's rule, with the words of the case that show it."""
    seen = set()
    for assertion in case.assertions:
        shown = quoted(assertion.text)
        if _is_vague(assertion):
            yield "vague-assertion", shown
        if _is_brittle(assertion):
            yield "brittle-assertion", shown
        if (meaning := _meaning(assertion)) in seen:
            yield "duplicate-assertion", shown
        seen.add(meaning)
    if case.assertions and all(map(_only_limits, case.assertions)):
        yield "upper-bound-only", quoted(case.assertions[0].text)


def _is_vague(assertion: Assertion) -> bool:
    """Whether it is all praise, with nothing that a judge could point to."""
    if assertion.kind != "prose":
        return False
    words = set(re.findall(r"\w+", assertion.text.lower())) - word_lists("assertions")["filler"]
    return bool(words) and words <= word_lists("assertions")["praise"]


def _is_brittle(assertion: Assertion) -> bool:
    if assertion.kind == "prose":
        return bool(_EXACT_WORDING.search(assertion.text.lower()))
    if assertion.kind == "expression":
        return bool(_EXACT_LENGTH.match(assertion.params.get("passes_when", "")))
    literals = assertion.params["values"] if assertion.kind == "contains" else ()
    return any(len(literal.split()) > _LONGEST_LITERAL_WORDS for literal in literals)


def _meaning(assertion: Assertion) -> str:
    if assertion.judged:
        return " ".join(assertion.text.casefold().split()).rstrip(".")
    return digest_value([assertion.kind, assertion.params])


def _only_limits(assertion: Assertion) -> bool:
    """Whether an empty answer would pass it."""
    if assertion.kind == "prose":
        return bool(_LIMITING_PROSE.match(assertion.text.lower()))
    if assertion.kind == "expression":
        return bool(_LIMITING_EXPRESSION.match(assertion.params.get("passes_when", "")))
    return assertion.kind in _LIMITING_KINDS or assertion.kind.startswith("max_")
