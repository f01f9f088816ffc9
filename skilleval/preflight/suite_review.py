"""The review of a suite: whether its result could mean anything."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Literal

from skilleval.preflight.assertion_review import review_assertions
from skilleval.preflight.outline import Line, quoted
from skilleval.preflight.shape import is_instruction
from skilleval.project.errors import Finding
from skilleval.skills.skill import Skill
from skilleval.suites.skill_only import names_the_skill
from skilleval.suites.suite import Case, Suite

_FEWEST_RANKED_CASES = 3
_COPIED_WORDS = 8
_READ_OF_A_PROMPT = 5000
_CASES_NAMED = 5
_METHOD_FOLDERS = ("references/", "reference/", "scripts/")
_ADVICE: dict[str, tuple[Literal["warning", "info"], str]] = {
    "vague-assertion": ("warning", "gives a judge nothing to look for; say what a good answer contains"),
    "brittle-assertion": ("warning", "fails a right answer in other words; check a key term, or the meaning"),
    "duplicate-assertion": ("warning", "is there twice, and so counts twice; remove one"),
    "upper-bound-only": (
        "warning",
        "and the rest only forbid, so an empty answer passes; add what must be there",
    ),
    "names-the-skill": ("info", "names the skill, so no baseline can pass it; it is left out of delta"),
    "checks-the-skill": ("warning", "looks only at the skill's files, so every run passes; check an output"),
    "prompt-gives-method": ("warning", "hands the baseline the skill's method; ask as a user would"),
    "prompt-names-skill": (
        "info",
        "sends the baseline after a skill that it does not have; ask for the outcome",
    ),
    "input-from-skill": ("warning", "is part of the skill, and as an input it reaches the baseline too"),
    "setup-is-prose": ("warning", 'is run as a shell script; if it describes a scene, move it into "prompt"'),
    "setup-in-background": (
        "warning",
        'starts a process that ends with the setup; it lives on only in the case\'s own "image"',
    ),
    "prompt-lacks-files": (
        "warning",
        'points at an empty work folder; add "files", "workspace" or a "setup" command',
    ),
}
_INSPECTS_FILES = re.compile(r"(?:node --check|(?:ba)?sh -n|python3? -m py_compile|test -[efx]) (\S.*)")
_WORD = re.compile(r"[\u3040-\u9fff]{2}|[^\W_]+")
_SPACE_FOR_ALL_BUT_PLAIN = bytes(byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256))
_IN_THE_BACKGROUND = re.compile(r"(?<![&<>|\\])&[ \t]*(?:\)|$|sleep )", re.MULTILINE)
_ABSENT_MATERIAL = re.compile(
    r"\b(?:(?:this|the current) (?:repo|repository|codebase|directory|folder|workspace)"
    r"|(?:the )?attached (?:file|document|pdf|csv|image|spreadsheet))\b|(?:这个|当前|本)(?:仓库|代码库|目录)"
)
_SENTENCE = re.compile(r"(?:[A-Z][a-z']*,?(?: [a-z]+){2}|[^\x00-\x7f])[^|&<>$=]*")
_EDGE = re.compile(
    r"\b(?:edge|empty|invalid|malformed|missing|ambiguous|error|fail|refus|declin|unsupported|corrupt|broken"
    r"|conflict|out.of.scope|negative|boundary|adversarial|trap|clarif|incomplete|vague|unknown"
    r"|nonexistent|does ?n.t exist|defer)"
    r"|\b(?:does|should|must|do) not\b|边界|错误|失败|缺少|无效|拒绝|不得"
)


def review_suite(skill: Skill, suite: Suite, lines: Sequence[Line]) -> Iterator[Finding]:
    file = suite.case_files[0] if len(suite.case_files) == 1 else ""
    method = _method_phrases(lines, suite.cases)
    faults: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for case in suite.cases:
        naming = _review_naming(case, skill)
        for rule, words in (*review_assertions(case), *naming, *_review_prompt(case, skill, method)):
            faults[rule].append((case.id, words))
    # One finding for a rule: a habit that runs through a suite needs saying once.
    for rule, found in faults.items():
        level, advice = _ADVICE[rule]
        yield Finding(level, rule, f'case "{found[0][0]}": {found[0][1]} {advice}{_others(found)}', file)
    yield from _review_coverage(suite, file)


def _others(found: Sequence[tuple[str, str]]) -> str:
    cases = list(dict.fromkeys(case for case, _ in found[1:]))
    named = ", ".join(f'"{case}"' for case in cases[:_CASES_NAMED]) + (
        ", …" if len(cases) > _CASES_NAMED else ""
    )
    return f" ({len(found) - 1} more in {named})" if cases else ""


def _review_naming(case: Case, skill: Skill) -> Iterator[tuple[str, str]]:
    for assertion in case.assertions:
        if names_the_skill(assertion, skill):
            yield "names-the-skill", quoted(assertion.text)
        elif found := _INSPECTS_FILES.fullmatch(assertion.params.get("command", "")):
            inspected = {path.removeprefix("./") for path in found[1].split()}
            if inspected <= {file.path for file in skill.files}:
                yield "checks-the-skill", quoted(found[0])


def _is_method(line: Line) -> bool:
    # A quoted line is usually a sample request, which a prompt may well repeat.
    return '"' not in line.text and "when to" not in line.heading and is_instruction(line)


def _method_phrases(lines: Sequence[Line], cases: Sequence[Case]) -> dict[tuple[str, ...], None]:
    """Most skills share too few words with their prompts for any run of them to be copied."""
    prose = " ".join([line.lowered for line in lines if not line.block]) if cases else ""
    # Splitting bytes is many times quicker than `_WORD`, and finds every one of its plain words.
    plain = set(prose.encode(errors="replace").translate(_SPACE_FOR_ALL_BUT_PLAIN).decode().split())
    prompts = (_WORD.findall(case.prompt[:_READ_OF_A_PROMPT].lower()) for case in cases)
    shared = (_long_runs(words, lambda word: word in plain or not word.isascii()) for words in prompts)
    if not (asked := {word for runs in shared for run in runs for word in run}):
        return {}
    words = _WORD.findall(" ".join(line.lowered for line in lines if _is_method(line)))
    return {
        phrase: None for run in _long_runs(words, asked.__contains__) for phrase in _phrases(" ".join(run))
    }


def _long_runs(words: Sequence[str], is_shared: Callable[[str], bool]) -> list[list[str]]:
    runs = (list(run) for shared, run in groupby(words, is_shared) if shared)
    return [run for run in runs if len(run) >= _COPIED_WORDS]


def _phrases(text: str) -> dict[tuple[str, ...], None]:
    """Every run of words long enough to show copying, in order."""
    words = _WORD.findall(text)
    return dict.fromkeys(zip(*(words[start:] for start in range(_COPIED_WORDS)), strict=False))


def _review_prompt(
    case: Case, skill: Skill, method: dict[tuple[str, ...], None]
) -> Iterator[tuple[str, str]]:
    prompt = case.prompt[:_READ_OF_A_PROMPT].lower()
    if method and (copied := next((phrase for phrase in _phrases(prompt) if phrase in method), None)):
        yield "prompt-gives-method", f"{quoted(' '.join(copied))}, from {skill.file_name},"
    elif terms := _dictated_terms(case, prompt, skill):
        yield "prompt-gives-method", f"naming {quoted(', '.join(terms))}, all that is checked,"
    name = skill.name.lower()
    if call := next((c for c in (f"{name} skill", f"`{name}` skill", f"${name}") if c in prompt), None):
        yield "prompt-names-skill", quoted(call)
    own = {file.path for file in skill.files if file.path.startswith(_METHOD_FOLDERS)} if case.files else ()
    if given := next((file.path for file in case.files if file.path in own), None):
        yield "input-from-skill", quoted(given)
    if case.setup and _SENTENCE.fullmatch(case.setup[:_READ_OF_A_PROMPT].strip()):
        yield "setup-is-prose", quoted(case.setup)
    setup = "" if case.world.environment.needs_container else case.setup or ""
    if _IN_THE_BACKGROUND.search(setup) and not re.search(r"\b(?:wait|kill)\b", setup):
        yield "setup-in-background", quoted(setup)
    brings_material = case.files or case.setup or case.world or case.history or "```" in prompt
    if not brings_material and (found := _ABSENT_MATERIAL.search(prompt)):
        yield "prompt-lacks-files", quoted(found[0])


def _dictated_terms(case: Case, prompt: str, skill: Skill) -> list[str]:
    """The terms that a case checks for, if all come from the skill and the prompt spells each of them out."""
    if any(assertion.kind not in ("contains", "section") for assertion in case.assertions):
        return []
    terms = [term.lower() for assertion in case.assertions for term in assertion.params["values"]]
    is_dictated = len(terms) > 1 and all(term in prompt for term in terms)
    return terms if is_dictated and all(term in skill.body.lower() for term in terms) else []


def _review_coverage(suite: Suite, file: str) -> Iterator[Finding]:
    count = len(suite.cases)
    if not (count or suite.skipped):
        message = (
            "no cases, so nothing measures the skill; write evals/evals.json, or have `doit design` do it"
        )
        yield Finding("info", "no-cases", message)
    elif count < _FEWEST_RANKED_CASES:
        message = (
            f"too few cases to decide anything: {count} can run, and a rank needs {_FEWEST_RANKED_CASES}"
        )
        yield Finding("warning", "too-few-cases", message, file)
    if count and not any(map(_is_edge_case, suite.cases)):
        message = "every case looks like normal use; add one with missing, malformed or out-of-scope input"
        yield Finding("info", "no-edge-case", message, file)
    if suite.trigger_queries and all(query.should_trigger for query in suite.trigger_queries):
        message = "every trigger query should trigger, so a skill that always loads passes; add near misses"
        yield Finding("info", "no-near-miss", message)


def _is_edge_case(case: Case) -> bool:
    texts = (case.id.replace("_", " "), case.prompt, case.expected_output, *(a.text for a in case.assertions))
    return any(_EDGE.search(text[:_READ_OF_A_PROMPT].lower()) for text in texts)
