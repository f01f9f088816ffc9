"""A skill's body as numbered lines, each known to be prose or code."""

import re
from typing import TYPE_CHECKING

from msgspec import Struct

from skilleval.documents.markdown import parse_blocks
from skilleval.skills.skill import Skill
from skilleval.suites.values import excerpt

if TYPE_CHECKING:
    from markdown_it.token import Token

SHELL_LANGUAGES = frozenset({"bash", "sh", "shell", "zsh", "console", "powershell", "pwsh", "cmd"})
# Both are beyond any real skill, and keep a stranger's from making the rules crawl.
_LONGEST_BODY = 320_000
_LONGEST_LINE = 2000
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
    heading_level: int = 0
    """From 1, where this line is a heading."""


def outline(skill: Skill) -> list[Line]:
    """Every line that is neither blank nor a fence."""
    written = [line[:_LONGEST_LINE].rstrip() for line in skill.body[:_LONGEST_BODY].split("\n")]
    blocks = _fences_and_headings(written)
    lines = []
    heading = paragraph = previous = language = ""
    block = code_end = fence_end = 0
    for index, text in enumerate(written):
        number, lowered, token = index + skill.header.count("\n") + 1, text.lower(), blocks.get(index)
        if token and token.map and token.type == "fence":
            block, language = number, re.split(r"[\s{,:]", token.info.strip().lower())[0]
            code_end, fence_end = index + 1 + token.content.count("\n"), token.map[1]
        elif not text or code_end <= index < fence_end:
            continue
        elif index < code_end:
            lines.append(Line(number, text, lowered, heading, previous, block, language))
        elif token:
            heading, paragraph, previous = lowered.strip("# "), "", lowered.strip("# ")
            lines.append(Line(number, text.lstrip(), lowered, heading, heading_level=int(token.tag[1])))
        else:
            is_item = _LIST_ITEM.match(text)
            lines.append(Line(number, text, lowered, heading, paragraph if is_item else ""))
            paragraph, previous = paragraph if is_item else lowered, lowered
    return lines


def _fences_and_headings(written: list[str]) -> dict[int, "Token"]:
    """By the line on which each starts. Parsing the prose too would double the time that lint takes."""
    is_nested = any(line[:1] not in "`~" and ("```" in line or "~~~" in line) for line in written)
    marks = [
        line if "#" in line[:4] or "```" in line or "~~~" in line else _opening(line) if is_nested else ""
        for line in written
    ]
    tokens = parse_blocks("\n".join(marks) + "\n")
    return {token.map[0]: token for token in tokens if token.map and token.type in ("fence", "heading_open")}


def _opening(line: str) -> str:
    """Enough of a line to keep open the list or the quotation that a fence lies in."""
    return line[:12] if _LIST_ITEM.match(line) or line.lstrip().startswith(">") else ""


def quoted(text: str) -> str:
    return f'"{excerpt(text)}"'
