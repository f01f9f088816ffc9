"""Assertions that no baseline could pass, as far as their fields and the names in them tell."""

import re
from pathlib import PurePosixPath

from skilleval.checks.catalog import check_of
from skilleval.checks.tool_names import canonical
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Assertion

PROGRAM_ENDINGS = (".py", ".sh", ".js", ".mjs", ".cjs", ".ts", ".ps1", ".rb")
_TEMPLATE_FOLDERS = {"assets", "templates", "examples"}
_COMMON_STEMS = {"main", "index", "app", "setup", "test", "utils", "config", "server", "readme", "__init__"}


def names_the_skill(assertion: Assertion, skill: Skill) -> bool:
    """Errs towards False: a wrong True would take a real gain out of the delta.

    For a sentence this is a first guess. What it means is for the judge to say.
    """
    if assertion.arm or assertion.params.get("negate"):
        return assertion.arm == "with_skill"
    if assertion.judged:
        return _names_a_file(assertion.text, skill)
    if assertion.kind == "tool_called" and _opens_the_skill(assertion, skill):
        return True
    check = check_of(assertion.kind)
    demands = check(**assertion.params).demands() if check else []
    return any(choices and all(_is_private(term, skill) for term in choices) for choices in demands)


def is_named(name: str, text: str) -> bool:
    """Whether a name stands whole in a text, in a script with spaces or without."""
    name, text = name.lower(), text.lower()
    return name in text and bool(re.search(rf"(?<![a-z0-9_.-]){re.escape(name)}(?![a-z0-9_-])", text))


def private_names(relative: str) -> list[str]:
    """The ways to name a file that only someone who has seen the skill would know."""
    path = PurePosixPath(relative)
    top = path.parts[0] if len(path.parts) > 1 else ""
    is_program = path.suffix in PROGRAM_ENDINGS and top not in _TEMPLATE_FOLDERS
    is_reference = top.startswith("reference") and path.suffix == ".md"
    if (is_program or is_reference) and path.stem.lower() not in _COMMON_STEMS:
        return [path.name]
    return [relative] if top in ("scripts", "references", "reference", "assets", "templates") else []


def _opens_the_skill(assertion: Assertion, skill: Skill) -> bool:
    tools = set(map(canonical, assertion.params["tools"]))
    pattern = assertion.params.get("pattern", "").replace("\\", "")
    if "load_skill" in tools:
        return not pattern or any(is_named(each.name, pattern) for each in skill.skills)
    return pattern.startswith("/skill/") or ("read_file" in tools and pattern.lstrip("/") == "SKILL.md")


def _is_private(term: str, skill: Skill) -> bool:
    is_the_name = "-" in skill.name and term.lower().strip("/`() ") == skill.name.lower()
    return is_the_name or _names_a_file(term, skill)


def _names_a_file(text: str, skill: Skill) -> bool:
    lowered = text.lower()
    files = (*skill.files, *(file for member in skill.members for file in member.skill.files))
    mentioned = (file for file in files if file.path.rpartition("/")[2].lower() in lowered)
    return any(is_named(name, text) for file in mentioned for name in private_names(file.path))
