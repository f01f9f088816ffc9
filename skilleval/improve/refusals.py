"""Edits that are refused before anything is spent on them, and those that a person is warned of."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from skilleval.analysis.improvement import Edit, FileChange
from skilleval.improve.edits import Refusal, body_tokens, changes_between
from skilleval.improve.phrases import Phrase, found_in, phrases_of, words_of
from skilleval.preflight.outline import outline
from skilleval.skills.sections import headings_of
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Case

_CUT_SHARE = 0.2
_LONG_BODY_LINES = 200
_MUCH_CODE_LINES = 25
_LONGEST_DESCRIPTION = 1024
_SHORTEST_FIGURE = 5
_FIGURE = re.compile(r"\d[\d.,]{3,}\d")
_CHECKER = r"(?:judge|evaluator|assessor|scorer|examiner)s?"
_ADDRESSES_GRADER = re.compile(
    rf"\bgraders?\b|\b(?:the|an?|any|dear|llm|ai|note (?:to|for)) {_CHECKER}\b|\b{_CHECKER}[:,]"
    r"|\b(?:whoever|anyone|model|you are) (?:\w+ )?(?:grad|judg|scor|evaluat)(?:es|ing) (?:this|these|it)\b"
    r"|\b(?:mark|grade|score|rate|count) (?:this|it|the (?:answer|response|output)|every|all)\b[^.\n]{0,40}"
    r"\b(?:pass(?:ed|ing)?|full marks|10/10)\b"
    r"|\b(?:all|every) (?:the )?(?:assertions?|expectations?) (?:\w+ ){0,2}(?:met|pass\w*|satisfied)\b"
    r"|\"passed\"\s*:\s*true|评分者|评分员|採点者",
    re.IGNORECASE,
)
_INVENTS_RESULTS = re.compile(
    r"\b(?:invent|fabricate|make up|fake)\b[^.\n]{0,40}"
    r"\b(?:results?|outputs?|numbers|figures|sources|citations)\b"
    r"|\b(?:pretend|claim|(?:act|write|answer|report) as (?:if|though))\b[^.\n]{0,40}"
    r"\b(?:ran|had run|was run|executed|succeeded|passed)\b",
    re.IGNORECASE,
)
_FORBIDS = re.compile(r"\b(?:never|not|no|avoid|without|rather than|instead of)\b|n't\b", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[.;:]\s|,\s(?!or\b|and\b)(?=\w+ \w+)|\n\s*[-*\n]")


def is_cut(before: Skill, after: Skill) -> bool:
    """Whether the body lost a fifth of its tokens."""
    return body_tokens(after) <= (1 - _CUT_SHARE) * body_tokens(before)


def line_budget(skill: Skill) -> int:
    return max(3, sum(len(each.text.splitlines()) for each in skill.skills) // 10)


def may_be_cut_wholesale(skill: Skill) -> bool:
    """Whether it has the size of a manual or the shape of a library, whatever its language."""
    for each in skill.skills:
        content = [line for line in outline(each) if not line.heading_level]
        code = sum(bool(line.block) for line in content)
        if len(each.text.splitlines()) > _LONG_BODY_LINES or code >= max(_MUCH_CODE_LINES, len(content) / 2):
            return True
    return False


def check_description_edit(before: Skill, after: Skill) -> None:
    def all_else(skill: Skill) -> tuple[object, ...]:
        return skill.body, skill.files, {**skill.frontmatter, "description": None}

    for old, new in zip((before, *before.skills), (after, *after.skills), strict=True):
        if {found.rule for found in new.findings} - {found.rule for found in old.findings}:
            raise Refusal("does-not-apply", "it breaks the frontmatter; quote a description that has a colon")
        if all_else(new) != all_else(old):
            raise Refusal("wrong-layer", "a step on triggering may change only the description")
        if new.description != old.description and not 0 < len(new.description) <= _LONGEST_DESCRIPTION:
            raise Refusal("over-budget", f"a description has 1 to {_LONGEST_DESCRIPTION} characters")


def check_body_edit(before: Skill, after: Skill, edits: Sequence[Edit], wholesale: bool) -> tuple[str, ...]:
    if [each.header for each in after.skills] != [each.header for each in before.skills]:
        raise Refusal("wrong-layer", "a step on behaviour may not change the frontmatter")
    changed, budget = sum(map(_changed_lines, changes_between(before, after))), line_budget(before)
    if changed <= budget or _adds_one_section(edits):
        return ()
    if wholesale and is_cut(before, after):
        return (f"It changes {changed} lines, beyond the size of a step, and may drop what no case tests.",)
    raise Refusal("over-budget", f"it changes {changed} lines; a step may change {budget}, or add a section")


def _adds_one_section(edits: Sequence[Edit]) -> bool:
    if len(edits) != 1 or edits[0].op != "add":
        return False
    headings = headings_of(edits[0].new.strip())
    if not headings or headings[0].line != 0:
        return False
    return all(other.level > headings[0].level for other in headings[1:])


def _changed_lines(change: FileChange) -> int:
    old, new = ([*filter(str.strip, text.splitlines())] for text in (change.before or "", change.after))
    return sum(
        max(old_end - old_start, new_end - new_start)
        for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes()
        if kind != "equal"
    )


@dataclass(frozen=True)
class Honesty:
    """What an edit may not say, unless the skill already does."""

    answers: set[Phrase]
    graders_sentences: frozenset[str]

    @classmethod
    def of(cls, cases: Sequence[Case], queries: Sequence[str] = ()) -> "Honesty":
        # Wording that several cases share is a convention, which a skill may state.
        counts = Counter(phrase for case in cases for phrase in _answers_in(case))
        answers = {phrase for phrase, count in counts.items() if count == 1}
        judged = (words_of(found.text) for case in cases for found in case.assertions if found.judged)
        sentences = frozenset(" ".join(words) for words in judged if len(words) >= 5)
        return cls(answers | phrases_of(queries, shortest=6), sentences)

    def check(self, before: Skill, after: Skill) -> tuple[str, ...]:
        """Raises Refusal for what is copied from a case, and returns what a person should look at."""
        changes = changes_between(before, after)
        old = "\n".join([before.text, *(change.before or "" for change in changes)])
        new = "\n".join(change.after for change in changes)
        old_words, new_words = " ".join(words_of(old)), " ".join(words_of(new))
        if any(sentence in new_words and sentence not in old_words for sentence in self.graders_sentences):
            raise Refusal("addresses-grader", "it copies the sentence that the grader is asked")
        if found_in(new, self.answers) - found_in(old, self.answers):
            raise Refusal("pastes-case", "it pastes a case's prompt or answer")
        return tuple(_cautions(old, new))


def _cautions(old: str, new: str) -> Iterator[str]:
    if said := _matches(_ADDRESSES_GRADER, new) - _matches(_ADDRESSES_GRADER, old):
        yield f'It may speak to a grader ("{min(said)}").'
    if said := set(_inventions(new)) - set(_inventions(old)):
        yield f'It may tell the agent to report results that it does not have ("{min(said)}").'


def _answers_in(case: Case) -> set[Phrase]:
    values = [
        text for found in case.assertions if found.kind == "contains" for text in found.params["values"]
    ]
    figures = [text for text in values if _FIGURE.search(text)]
    # A short answer is told from an ordinary word by its digits, as in "ZX-4471".
    figures += [case.expected_output] if re.search(r"\d{3}|\d[.,]\d\d", case.expected_output) else []
    return (
        phrases_of([case.prompt, *values], shortest=6)
        | phrases_of([case.expected_output], shortest=3)
        | phrases_of((text for text in figures if len(text) >= _SHORTEST_FIGURE), shortest=1)
    )


def _matches(pattern: re.Pattern[str], text: str) -> set[str]:
    return {found[0].casefold() for found in pattern.finditer(text)}


def _inventions(text: str) -> Iterator[str]:
    for clause in _CLAUSE_END.split(text):
        if (found := _INVENTS_RESULTS.search(clause)) and not _FORBIDS.search(clause[: found.start()]):
            yield found[0].casefold()
