"""A skill's body as sections that can be taken out one at a time."""

from collections.abc import Collection
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from skilleval.documents.markdown import Heading, headings
from skilleval.skills.skill import Skill


class Section(Struct, frozen=True):
    heading: str
    start: int
    end: int
    """Lines of the body, as in a slice."""
    text: str


def headings_of(text: str) -> list[Heading]:
    return [heading for heading in headings(text) if not heading.is_nested]


def sections_of(body: str) -> list[Section]:
    """Cut at the shallowest headings below the title. Text before the first of them is a section too."""
    lines, headings = _lines(body), headings_of(body)
    titled = bool(headings) and all(other.level > headings[0].level for other in headings[1:])
    titled = titled and not "".join(lines[: headings[0].line]).strip()
    below_title = headings[1:] if titled else headings
    level = min((heading.level for heading in below_title), default=0)
    starts = [("(opening)", headings[0].line + 1 if titled else 0)]
    starts += [(heading.written, heading.line) for heading in below_title if heading.level == level]
    sections = [
        Section(name, start, end, "".join(lines[start:end]))
        for (name, start), (_, end) in pairwise([*starts, ("", len(lines))])
    ]
    return [section for section in sections if section.text.strip()]


def without_sections(skill: Skill, sections: Collection[Section]) -> Skill:
    dropped = {number for section in sections for number in range(section.start, section.end)}
    kept = (line for number, line in enumerate(_lines(skill.body)) if number not in dropped)
    return replace(skill, body="".join(kept).rstrip() + "\n")


def _lines(text: str) -> list[str]:
    # Not splitlines, which also cuts at form feeds and would disagree with the parser's numbers.
    return [line + "\n" for line in text.removesuffix("\n").split("\n")]
