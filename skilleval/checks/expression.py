"""The meaning of a `passes_when` expression."""

import operator
import re
from collections.abc import Callable, Iterator

from skilleval.checks.base import Check, Glob
from skilleval.checks.finished_run import FinishedRun
from skilleval.checks.matches import Regex
from skilleval.checks.outputs import read_output
from skilleval.checks.passes_when import Condition, parse_expression
from skilleval.checks.phrases import Contains, NotContains
from skilleval.checks.sections import is_titled
from skilleval.checks.syntax import load_json
from skilleval.checks.verdict import Verdict, listed
from skilleval.checks.words import count_words, split_paragraphs, split_sentences
from skilleval.documents.markdown import headings

_JOINED_CALLS = re.compile(r"""["']\)\s*(?:and|or|&&|\|\|)\s*\w+\(""", re.IGNORECASE)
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


class Expression(Check, frozen=True):
    accepts = (
        "one comparison of word_count, sentence_count, paragraph_count or heading_count with a number, "
        'or no_sentence_exceeds(25), or heading_order("A", "B"). No "and" or "or". '
        'Files written are counted with the answer, unless "path" names one file or response.md.'
    )
    example = '{"passes_when": "word_count <= 200"}'
    passes_when: str
    path: Glob = ""

    def grade(self, run: FinishedRun) -> Verdict:
        if search := self._search():
            return search.grade(run)
        parsed = parse_expression(self.passes_when)
        compare = _OPERATORS[parsed.operator]
        text = read_output(
            run, self.path, "answer" if parsed.name == "json_valid" else "output"
        ).require_whole()
        if parsed.name in ("section_present", "heading_order"):
            return _headings_in_order(parsed.arguments, text)
        if parsed.name == "json_valid":
            problem = _json_problem(text)
            return Verdict(compare(problem is None, parsed.number), problem or "The whole output is JSON.")
        label, measure = _METRICS[parsed.name]
        count = measure(text)
        return Verdict(compare(count, parsed.number), f"{label}: {count}.")

    def doubts(self) -> Iterator[tuple[str, str]]:
        if any(map(_JOINED_CALLS.search, parse_expression(self.passes_when).arguments)):
            cause = f"{listed([self.passes_when])} is read as one call with one long argument"
            yield "joined-expressions", f"{cause}; write each call as its own assertion"
        if search := self._search():
            yield from search.doubts()

    def is_about_form(self) -> bool:
        return parse_expression(self.passes_when) == Condition("json_valid")

    def demands(self) -> list[list[str]]:
        return search.demands() if (search := self._search()) else []

    def _search(self) -> Check | None:
        """The check that it is another way to write."""
        parsed = parse_expression(self.passes_when)
        if parsed.name == "matches_regex":
            return Regex(parsed.arguments[0], self.path)
        check = {"contains": Contains, "not_contains": NotContains}.get(parsed.name)
        return check(list(parsed.arguments), self.path) if check else None


def _headings_in_order(titles: tuple[str, ...], text: str) -> Verdict:
    present = headings(text)
    remaining = iter(present)
    passed = all(any(is_titled(heading, title) for heading in remaining) for title in titles)
    return Verdict(passed, f"Headings: {listed(heading.plain for heading in present)}.")


def _json_problem(text: str) -> str | None:
    try:
        load_json(text)
    except ValueError as error:
        return f"The whole output is not JSON: {error}"
    return None
