"""Checks that an output holds a phrase."""

from collections.abc import Callable, Iterable

from skilleval.checks.base import Check, Glob, Terms, also
from skilleval.checks.finished_run import FinishedRun
from skilleval.checks.outputs import Target, read_output
from skilleval.checks.verdict import Verdict, listed
from skilleval.checks.words import find_terms


class _Phrases(Check, frozen=True):
    values: Terms
    path: Glob = ""
    case_sensitive: bool = False
    whole_words: bool = False
    target: Target = "output"

    def seek(self, run: FinishedRun, needed: Callable[[Iterable[bool]], bool]) -> Verdict:
        """Whether `all` or `any` of the phrases are there."""
        reading = read_output(run, self.path, self.target)
        asked = run.questions if self.target == "output" and not self.path else ()
        found = find_terms(
            "\n\n".join([reading.text, *asked]), self.values, self.case_sensitive, self.whole_words
        )
        if needed(term in found for term in self.values):
            return Verdict(True, f"Found {listed(found)}.")
        missing = [term for term in self.values if term not in found]
        reading.require_whole(missing)
        return Verdict(False, f"Not found: {listed(missing)}.")


class Contains(_Phrases, frozen=True):
    aliases = also("contains_phrase", "contains_all", "output_contains", "content_contains", "file_contains")
    aliases |= also("keyword_present", whole_words=True)
    accepts = (
        "the exact phrase (every one, of a list) is in the answer, a question to the user or a file written, "
        'in any case. It also matches inside a longer word or number, unless "whole_words" is true. '
        'No synonyms, and "1,200" is not "1200".'
    )
    example = '{"value": "..."}'

    def grade(self, run: FinishedRun) -> Verdict:
        return self.seek(run, all)

    def demands(self) -> list[list[str]]:
        return [[value] for value in self.values]


class ContainsAny(_Phrases, frozen=True):
    aliases = also("either_keyword", whole_words=True)
    accepts = "as `contains`, for at least one of the phrases."
    example = '{"values": ["...", "..."]}'

    def grade(self, run: FinishedRun) -> Verdict:
        return self.seek(run, any)

    def demands(self) -> list[list[str]]:
        return [self.values]


class NotContains(_Phrases, frozen=True):
    aliases = also("not_contains_phrase", "output_not_contains", "content_not_contains", "file_not_contains")
    aliases |= also("keyword_absent", whole_words=True)
    accepts = (
        "none of the phrases is there. An empty answer passes, and one that only mentions a phrase fails."
    )
    example = '{"value": ["...", "..."], "whole_words": true}'

    def grade(self, run: FinishedRun) -> Verdict:
        return self.seek(run, any).negated()
