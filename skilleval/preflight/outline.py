"""A skill's body as numbered lines, each known to be prose or code."""

import re

from msgspec import Struct

from skilleval.documents.markdown import parse_blocks
from skilleval.skills.skill import Skill
from skilleval.suites.values import excerpt

SHELL_LANGUAGES = frozenset({"bash", "sh", "shell", "zsh", "console", "powershell", "pwsh", "cmd"})
# Both are beyond any real skill, and keep a stranger's from making the rules crawl.
_LONGEST_BODY = 320_000
_LONGEST_LINE = 2000
_FENCES = ("```", "~~~")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]|$)")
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
    fences, first = _fences(written), skill.header.count("\n") + 1
    lines = []
    heading = paragraph = previous = language = ""
    block = code_end = fence_end = 0
    for index, text in enumerate(written):
        if not text:
            continue
        number, lowered = index + first, text.lower()
        if fence := fences.get(index):
            block, language, code_end, fence_end = number, *fence
        elif code_end <= index < fence_end:
            continue
        elif index < code_end:
            lines.append(Line(number, text, lowered, heading, previous, block, language))
        elif marks := "#" in text and _HEADING.match(text):
            heading, paragraph, previous = lowered.strip("# "), "", lowered.strip("# ")
            lines.append(Line(number, text.lstrip(), lowered, heading, heading_level=len(marks[1])))
        else:
            is_item = _LIST_ITEM.match(text)
            lines.append(Line(number, text, lowered, heading, paragraph if is_item else ""))
            paragraph, previous = paragraph if is_item else lowered, lowered
    return lines


def _fences(written: list[str]) -> dict[int, tuple[str, int, int]]:
    """By the line that opens each: its language, where its code ends and where it ends.

    The parser is shown only the lines that bear on them, since the prose would double lint's time.
    """
    shown = {index: line for index, line in enumerate(written) if "```" in line or "~~~" in line}
    if any(
        line.lstrip(" \t>-*+.)0123456789").startswith(_FENCES) and line[0] not in "`~"
        for line in shown.values()
    ):
        shown = {index: shown.get(index) or _opening(line) for index, line in enumerate(written)}
    places, fences = [*shown, len(written)], {}
    for token in parse_blocks("\n".join(shown.values()) + "\n") if shown else ():
        if token.type == "fence" and token.map:
            start, end = token.map
            after_code = start + 1 + token.content.count("\n")
            language = re.split(r"[\s{,:]", token.info.strip().lower())[0]
            fences[places[start]] = (language, places[after_code], places[after_code] + end - after_code)
    return fences


def _opening(line: str) -> str:
    """Enough of a line to keep open the list or the quotation that a fence lies in."""
    return line[:12] if _LIST_ITEM.match(line) or line.lstrip().startswith(">") else ""


def quoted(text: str) -> str:
    return f'"{excerpt(text)}"'
