"""Assertions that no baseline could pass, because they ask for the skill or its files by name."""

import re
from pathlib import PurePosixPath

from skilleval.checks.catalog import check_of
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Assertion

_PROHIBITION = re.compile(
    r"(the )?([\w-]+ ){0,2}((does|did|do|must|should|is|was) ?n[o'’]t|never|avoids?)\b|no\b|不|未"
)
_USE = r"(?:us(?:es?|ed|ing)|reads?|opens?|(?:invok|load|trigger|activat|select|consult|follow)\w*)"
_USES_A_SKILL = re.compile(
    rf"\b(?:{_USE}|from|per|according to) (?:the |its |this )?`?skill\.md"
    rf"|\b{_USE} (?:the|this) skill\b(?![-'’])"
    r"|\b(?:the|this) skill (?:is|was) (?:invoked|loaded|triggered|activated|used)\b"
)
_PROGRAM_ENDINGS = (".py", ".sh", ".js", ".mjs", ".cjs", ".ts", ".ps1", ".rb")
_TEMPLATE_FOLDERS = {"assets", "templates", "examples"}
_COMMON_STEMS = {"main", "index", "app", "setup", "test", "utils", "config", "server", "readme", "__init__"}


def names_the_skill(assertion: Assertion, skill: Skill) -> bool:
    """Errs towards False: a wrong True would take a real gain out of the delta."""
    if assertion.judged:
        text = assertion.text.lower()
        return not _PROHIBITION.match(text) and (_speaks_of_skill(text, skill) or _names_a_file(text, skill))
    return any(all(_is_private(term.lower(), skill) for term in choices) for choices in _demands(assertion))


def _demands(assertion: Assertion) -> list[list[str]]:
    check = check_of(assertion.kind)
    if check is None or assertion.params.get("negate"):
        return []
    return [choices for choices in check(**assertion.params).demands() if choices]


def _is_private(term: str, skill: Skill) -> bool:
    is_the_name = "-" in skill.name and term.strip("/`() ") == skill.name.lower()
    return is_the_name or _speaks_of_skill(term, skill) or _names_a_file(term, skill)


def _speaks_of_skill(text: str, skill: Skill) -> bool:
    if _USES_A_SKILL.search(text):
        return True
    if skill.name.lower() not in text:
        return False
    # Many skills are named for their subject, so the bare name proves nothing.
    name = rf"(?<![a-z0-9_-])[`'\"/$]?{re.escape(skill.name.lower())}[`'\"]?(?![a-z0-9_-])"
    forms = [
        rf"{name} ?(?:skill\b|技能)",
        rf"\bskill(?:\.md for| named| called|:)? {name}",
        rf"{name} as the (?:\w+ )?skill",
    ]
    if "-" in skill.name:
        forms += [rf"\b{_USE} (?:the )?{name}(?: workflow| to\b| for\b|[.,;]|$)"]
    return any(re.search(form, text) for form in forms)


def _names_a_file(text: str, skill: Skill) -> bool:
    for file in skill.files:
        path = file.path.lower()
        if path.rpartition("/")[2] in text and any(
            re.search(rf"(?<![a-z0-9_.-]){re.escape(name)}(?![a-z0-9_-])", text)
            for name in _private_names(path)
        ):
            return True
    return False


def _private_names(relative: str) -> list[str]:
    """The ways to name a file that only someone who has seen the skill would know."""
    path = PurePosixPath(relative)
    top = path.parts[0] if len(path.parts) > 1 else ""
    is_program = path.suffix in _PROGRAM_ENDINGS and top not in _TEMPLATE_FOLDERS
    if (
        is_program or (top.startswith("reference") and path.suffix == ".md")
    ) and path.stem not in _COMMON_STEMS:
        return [path.name]
    return [relative] if top in ("scripts", "references", "reference", "assets", "templates") else []
