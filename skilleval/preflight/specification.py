"""The Agent Skills rules for a name, a description and the length of a body."""

import re
from collections.abc import Iterator
from typing import Literal
from unicodedata import normalize

from skilleval.preflight.outline import quoted
from skilleval.project.errors import Finding
from skilleval.skills.skill import Skill

_LONGEST = {"name": 64, "description": 1024, "compatibility": 500}
_LONGEST_BODY_LINES = 500
_SHORTEST_DESCRIPTION_BYTES = 25
_NAME = re.compile(r"[^\W_]+(?:-[^\W_]+)*")
_TAG = re.compile(r"</[A-Za-z][\w-]*>")
_SAYS_WHEN = re.compile(
    r"\b(?:when|whenever|trigger\w*|activat\w+|invoke\w*|if (?:the |a )?(?:user|you)|before|after|during"
    r"|(?:use|used|useful|apply|applies|load|ideal|best) (?:it |this |this skill )?"
    r"(?:for|as|to|on|in|with|if|while)"
    r"|cuando|quando|quand|lorsqu\w*|wenn|когда|khi|ketika|saat)\b"
    r"|[时時当當际際]|用于|用於|适用|適用|触发|觸發|場合|とき|때|경우|사용"
)
_ENGLISH = re.compile(r"\b(?:the|and|for|with|of|to|from|your|into|an?)\b")
_SAYS_ONLY_WHEN = re.compile(r"use (?:this skill |this |it )?when(?: \w+){0,3}\.?")


def check_specification(skill: Skill, folder_name: str) -> Iterator[Finding]:
    # With no frontmatter there are no fields to check, and the reader has said so.
    if skill.header:
        yield from _lengths(skill)
        yield from _name(skill, folder_name)
        yield from _description(skill)
    lines = len(skill.body.strip().splitlines())
    if lines > _LONGEST_BODY_LINES:
        message = f"the body has {lines:,} lines, over {_LONGEST_BODY_LINES}; move detail to references/"
        yield Finding("warning", "long-body", message, skill.file_name)
    if not lines:
        yield Finding(
            "error", "empty-body", "no instructions follow the frontmatter; write some", skill.file_name
        )


def _about(skill: Skill, field: str, level: Literal["error", "warning"], rule: str, message: str) -> Finding:
    found = re.search(rf"^{field}\s*:", skill.header, re.MULTILINE)
    line = skill.header.count("\n", 0, found.start()) + 1 if found else 1
    return Finding(level, rule, message, skill.file_name, line)


def _lengths(skill: Skill) -> Iterator[Finding]:
    values = {**skill.frontmatter, "name": skill.name, "description": skill.description}
    for field, longest in _LONGEST.items():
        value = values.get(field)
        if isinstance(value, str) and len(value) > longest:
            message = f"the {field} has {len(value):,} characters; the limit is {longest:,}"
            yield _about(skill, field, "error", f"{field}-length", message)


def _name(skill: Skill, folder_name: str) -> Iterator[Finding]:
    if not skill.frontmatter.get("name"):
        yield _about(skill, "name", "warning", "name-missing", f"there is no name; add `name: {skill.name}`")
        return
    # macOS may hand back a folder's name with its accents as separate characters.
    if folder_name and normalize("NFC", skill.name) != normalize("NFC", folder_name):
        message = (
            f"the name {quoted(skill.name)} is not the folder's, {quoted(folder_name)}; make them the same"
        )
        yield _about(skill, "name", "warning", "name-mismatch", message)
    if not _NAME.fullmatch(skill.name) or skill.name != skill.name.lower():
        plain = re.sub(r"[\W_]+", "-", skill.name.lower()).strip("-")
        message = f"the name {quoted(skill.name)} may have only lower-case letters, digits and single hyphens"
        yield _about(
            skill, "name", "error", "name-format", message + (f"; use {quoted(plain)}" if plain else "")
        )


def _description(skill: Skill) -> Iterator[Finding]:
    text = skill.description.strip().lower()
    if not text:
        message = (
            "there is no description, so no agent will choose the skill; say what it does and when to use it"
        )
        yield _about(skill, "description", "error", "description-missing", message)
        return
    # What a comment cut off may say all that seems to be missing.
    if any(finding.rule == "description-cut" for finding in skill.findings):
        return
    if len(text.encode(errors="replace")) < _SHORTEST_DESCRIPTION_BYTES or _SAYS_ONLY_WHEN.fullmatch(text):
        message = "the description is too short to say what the skill does; an agent chooses by it alone"
        yield _about(skill, "description", "warning", "description-what", message)
    if _lacks_when(skill, text):
        message = 'the description does not say when to use the skill; add "Use when …"'
        yield _about(skill, "description", "warning", "description-when", message)
    if tag := _TAG.search(skill.description):
        message = f"the description holds the tag {tag[0]}, which some agents refuse; remove it"
        yield _about(skill, "description", "warning", "description-markup", message)


def _lacks_when(skill: Skill, text: str) -> bool:
    if skill.when_to_use or not skill.model_may_invoke:
        return False
    # In a language whose words for "when" are not listed here, silence is better than a guess.
    is_known_language = text.isascii() or _ENGLISH.search(text) or re.search(r"[\u3040-\ud7af]", text)
    return bool(is_known_language) and not _SAYS_WHEN.search(text)
