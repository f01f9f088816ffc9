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
    fences, levels, listed = _blocks("\n".join(written))
    first = skill.header.count("\n") + 1
    lines: list[Line] = []
    heading = paragraph = previous = ""
    fence_end = 0
    for index, text in enumerate(written):
        if index < fence_end:
            continue
        number, lowered = first + index, text.lower()
        if fence := fences.get(index):
            language = re.split(r"[\s{,:]", fence.info.strip().lower())[0]
            code = [(at, row) for at, row in enumerate(fence.content.split("\n"), number + 1) if row]
            lines += [Line(at, row, row.lower(), heading, previous, number, language) for at, row in code]
            fence_end = fence.map[1] if fence.map else 0
        elif index in levels:
            heading = previous = lowered.strip("# ")
            paragraph = ""
            lines.append(Line(number, text.lstrip(), lowered, heading, heading_level=levels[index]))
        elif text:
            lines.append(Line(number, text, lowered, heading, paragraph if index in listed else ""))
            paragraph, previous = paragraph if index in listed else lowered, lowered
    return lines


def _blocks(body: str) -> tuple[dict[int, "Token"], dict[int, int], set[int]]:
    """By the line on which each starts: code fences, headings' levels, and list items."""
    tokens = [(token.map[0], token) for token in parse_blocks(body) if token.map]
    return (
        {line: token for line, token in tokens if token.type == "fence"},
        {line: int(token.tag[1]) for line, token in tokens if token.type == "heading_open"},
        {line for line, token in tokens if token.type == "list_item_open"},
    )


def quoted(text: str) -> str:
    return f'"{excerpt(text)}"'
