"""The one Markdown parser, and the headings and fenced blocks that it finds."""

import re
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

# Its closing line would otherwise underline a heading.
_FRONTMATTER = re.compile(r"\A---\n[\w-]+:.*?\n---$", re.DOTALL | re.MULTILINE)
_LONGEST_HEADING = 1000


class Heading(Struct, frozen=True):
    written: str
    plain: str
    """Without emphasis, links and backticks."""
    level: int
    line: int
    """From 0."""
    is_nested: bool
    """In a list or a quotation."""


@cache
def markdown_parser(inline: bool = True) -> "MarkdownIt":
    """CommonMark with tables. Without `inline` it is several times quicker, and finds blocks alone."""
    from markdown_it import MarkdownIt

    # With HTML blocks on, a heading right under a tag such as <answer> would not be seen.
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    return parser if inline else parser.disable("inline")


def parse_blocks(text: str) -> list["Token"]:
    return markdown_parser(inline=False).parse(text)


def headings(text: str) -> list[Heading]:
    pairs = pairwise(parse_blocks(_FRONTMATTER.sub(lambda found: "\n" * found[0].count("\n"), text)))
    return [
        Heading(title.content, plain_text(title.content), int(start.tag[1:]), start.map[0], start.level > 0)
        for start, title in pairs
        if start.type == "heading_open" and start.map
    ]


def fenced_block(text: str, languages: tuple[str, ...]) -> str | None:
    """The text's one fenced block, or its one block in these languages."""
    blocks = [token for token in parse_blocks(text) if token.type == "fence"]
    if len(blocks) > 1:
        blocks = [block for block in blocks if block.info.strip().lower().partition(" ")[0] in languages]
    return blocks[0].content if len(blocks) == 1 else None


def plain_text(written: str) -> str:
    """A line without its emphasis, links and backticks."""
    pieces = markdown_parser(inline=True).parseInline(written[:_LONGEST_HEADING])[0].children or []
    return "".join(piece.content for piece in pieces if piece.type in ("text", "code_inline")).strip()
