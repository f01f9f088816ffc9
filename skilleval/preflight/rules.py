"""Rule cases: tests of a skill's own text, by substring and ignoring case."""

import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path

from skilleval.checks.words import comparable
from skilleval.project.errors import Finding
from skilleval.project.files import File
from skilleval.skills.discovery import is_skill_file
from skilleval.skills.folder import list_files
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Suite, TextRule

_FEWEST_FOR_T1 = 2


def check_rule_cases(skill: Skill, suite: Suite, tier: str | None, folder: Path | None) -> Iterator[Finding]:
    """The folder is needed only for a rule about a file that is hidden from runs, which a `Skill` lacks."""
    for case in suite.rule_cases:
        for rule in case.rules:
            if failure := _failure(rule, skill, folder):
                yield Finding("error", "rule-case", f'case "{case.id}", {rule.kind}: {failure}', case.file)
    if (tier or "").upper() == "T1" and len(suite.rule_cases) < _FEWEST_FOR_T1:
        message = (
            f"tier T1 needs {_FEWEST_FOR_T1} rule cases in evals/cases/, and has {len(suite.rule_cases)}"
        )
        yield Finding("error", "rule-case", message)


def _failure(rule: TextRule, skill: Skill, folder: Path | None) -> str | None:
    path = posixpath.normpath(rule.path)
    if rule.kind == "file_exists":
        return None if _exists(path, skill, folder) else f'"{rule.path}" is not in the skill'
    subject = "the description" if rule.kind.startswith("description") else rule.path
    text = skill.description if rule.kind.startswith("description") else _text_of(path, skill, folder)
    if text is None:
        return f'"{rule.path}" is not a text file of the skill'
    searched = comparable(text)
    found = [term for term in rule.terms if comparable(term) in searched]
    if rule.kind.endswith("includes_any"):
        return None if found else f"{subject} has none of {_listed(rule.terms)}"
    return f"{subject} has {_listed(found)}" if found else None


def _exists(path: str, skill: Skill, folder: Path | None) -> bool:
    paths = [*(file.path for file in skill.files), *(list_files(folder) if folder else ())]
    return is_skill_file(path) or any(f"{each}/".startswith(f"{path}/") for each in paths)


def _text_of(path: str, skill: Skill, folder: Path | None) -> str | None:
    if is_skill_file(path):
        return skill.body
    if folder and path in list_files(folder):
        return File(path, (folder / path).read_bytes()).text
    return next((file.text for file in skill.files if file.path == path), None)


def _listed(terms: Sequence[str]) -> str:
    return ", ".join(f'"{term}"' for term in terms)
