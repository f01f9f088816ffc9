"""A skill's body as numbered lines, each known to be prose or code."""

import re

from msgspec import Struct

from skilleval.skills.skill import Skill
from skilleval.suites.values import excerpt

SHELL_LANGUAGES = frozenset({"bash", "sh", "shell", "zsh", "console", "powershell", "pwsh", "cmd"})
# Both are beyond any real skill, and keep a stranger's from making the rules crawl.
_LONGEST_BODY = 320_000
_LONGEST_LINE = 2000
# Fences are found here and not by the Markdown parser, which would take most of a lint's time.
_FENCE = re.compile(r"[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?(`{3,}(?!.*`)|~{3,})\s*([^\s{,:]*)")
_HEADING = re.compile(r" {0,3}#{1,6}\s+(.*)")
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")


class Line(Struct, frozen=True):
    number: int
    """In the file, frontmatter included."""
    text: str
    lowered: str
    heading: str = ""
    """The nearest one above, in lower case."""
    lead_in: str = ""
    """The sentence that introduces this list item or code block, in lower case."""
    block: int = 0
    """The line of the fence that opens its code block, or 0 in prose."""
    language: str = ""

    @property
    def is_heading(self) -> bool:
        return not self.block and self.text.startswith("#")


def outline(skill: Skill) -> list[Line]:
    """Every line that is neither blank nor a fence."""
    lines = []
    heading = paragraph = previous = fence = language = ""
    block = 0
    for number, whole in enumerate(skill.body[:_LONGEST_BODY].split("\n"), skill.header.count("\n") + 1):
        text = whole[:_LONGEST_LINE].rstrip()
        found = _FENCE.match(text) if "```" in text or "~~~" in text else None
        lowered = text.lower()
        if block and found and found[1].startswith(fence) and not found[2]:
            block = 0
        elif found and not block:
            block, fence, language = number, found[1], found[2].lower()
        elif text and block:
            lines.append(Line(number, text, lowered, heading, previous, block, language))
        elif title := _HEADING.match(lowered):
            heading, paragraph, previous = title[1], "", title[1]
            lines.append(Line(number, text.lstrip(), lowered, heading))
        elif text:
            is_item = _LIST_ITEM.match(text)
            lines.append(Line(number, text, lowered, heading, paragraph if is_item else ""))
            paragraph, previous = paragraph if is_item else lowered, lowered
    return lines


def quoted(text: str) -> str:
    return f'"{excerpt(text)}"'
