"""A skill's body as numbered lines, each known to be prose or code."""

import re
from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct

from skilleval.skills.skill import Skill
from skilleval.suites.values import excerpt

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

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
    body = "\n".join(line[:_LONGEST_LINE] for line in skill.body[:_LONGEST_BODY].split("\n"))
    written, first = body.split("\n"), skill.header.count("\n") + 1
    lines: list[Line] = []
    heading = paragraph = previous = ""
    level = items = 0
    for token in _block_parser().parse(body):
        start, end = token.map or (0, 0)
        items += token.nesting if token.tag == "li" else 0
        level = int(token.tag[1]) if token.type == "heading_open" else level
        if token.type == "fence":
            language = re.split(r"[\s{,:]", token.info.strip().lower())[0]
            code = enumerate(map(str.rstrip, token.content.split("\n")), first + start + 1)
            lines += [
                Line(at, text, text.lower(), heading, previous, first + start, language)
                for at, text in code
                if text
            ]
        elif token.type == "inline" and level:
            heading, paragraph, previous = token.content.lower(), "", token.content.lower()
            lines.append(
                Line(
                    first + start,
                    written[start].strip(),
                    written[start].lower(),
                    heading,
                    heading_level=level,
                )
            )
            level = 0
        elif token.type in ("inline", "code_block"):
            prose = enumerate(map(str.rstrip, written[start:end]), first + start)
            lines += [
                Line(at, text, text.lower(), heading, paragraph if items else "")
                for at, text in prose
                if text
            ]
            previous = lines[-1].lowered if lines else ""
            paragraph = paragraph if items else previous
    return lines


@cache
def _block_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Skills wrap whole sections in tags, and a link's definition is a line to check like any other.
    return MarkdownIt(options_update={"html": False}).disable(["inline", "reference", "text_join"])


def quoted(text: str) -> str:
    return f'"{excerpt(text)}"'
