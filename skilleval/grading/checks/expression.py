"""The meaning of a `passes_when` expression."""

import operator
from collections.abc import Callable

from skilleval.grading.checks.base import TypedCheck, listed
from skilleval.grading.checks.markdown import headings
from skilleval.grading.checks.outputs import answer_text, output_text
from skilleval.grading.checks.syntax import load_json
from skilleval.grading.checks.text import Contains, NotContains, Regex
from skilleval.grading.verdicts import Attempt, Verdict
from skilleval.suites.expressions import parse_expression
from skilleval.suites.words import count_words, split_paragraphs, split_sentences

_OPERATORS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_METRICS: dict[str, tuple[str, Callable[[str], int]]] = {
    "word_count": ("Words", count_words),
    "paragraph_count": ("Paragraphs", lambda text: len(split_paragraphs(text))),
    "heading_count": ("Headings", lambda text: len(headings(text))),
    "sentence_count": ("Sentences", lambda text: len(split_sentences(text))),
    "paragraph_1_sentence_count": (
        "Sentences in the first paragraph",
        lambda text: len(split_sentences("".join(split_paragraphs(text)[:1]))),
    ),
    "no_sentence_exceeds": (
        "Words in the longest sentence",
        lambda text: max(map(count_words, split_sentences(text)), default=0),
    ),
}


class Expression(TypedCheck, frozen=True):
    passes_when: str
    path: str = ""

    def grade(self, attempt: Attempt) -> Verdict:
        parsed = parse_expression(self.passes_when)
        compare = _OPERATORS[parsed.operator]
        match parsed.name:
            case "contains":
                return Contains(list(parsed.arguments), self.path).grade(attempt)
            case "not_contains":
                return NotContains(list(parsed.arguments), self.path).grade(attempt)
            case "matches_regex":
                return Regex(parsed.arguments[0], self.path).grade(attempt)
            case "section_present" | "heading_order":
                return _headings_in_order(parsed.arguments, output_text(attempt, self.path))
            case "json_valid":
                problem = _json_problem(
                    output_text(attempt, self.path) if self.path else answer_text(attempt)
                )
                return Verdict(
                    compare(problem is None, parsed.number), problem or "The whole output is JSON."
                )
        label, measure = _METRICS[parsed.name]
        count = measure(output_text(attempt, self.path))
        return Verdict(compare(count, parsed.number), f"{label}: {count}.")


def _headings_in_order(titles: tuple[str, ...], text: str) -> Verdict:
    present = headings(text)
    remaining = iter(present)
    passed = all(any(heading.is_titled(title) for heading in remaining) for title in titles)
    return Verdict(passed, f"Headings: {listed(heading.plain for heading in present)}.")


def _json_problem(text: str) -> str | None:
    try:
        load_json(text)
    except ValueError as error:
        return f"The whole output is not JSON: {error}"
    return None
