"""Whether a judge's quote is really in the run."""

import html
import re
from collections.abc import Iterable

from skilleval.checks.words import comparable

_GAP = re.compile(r"\.{3,}|\. \. \.|\n")
_INSERTION = re.compile(r"\[[^][\n]{1,40}\]")
_ESCAPE = re.compile(r"\\(?:[nrt]|u([0-9a-fA-F]{4}))")
# What a reader does not see, or sees as layout: link targets, tags, footnote marks and list numbers.
_MARKUP = re.compile(
    r"""(?<=\])(?:\([^()\s]{0,500}(?: "[^"\n]{0,200}")?\)|\[[\w -]{0,40}\])"""
    r"|</?\w[^<>\n]{0,200}>|\[\^\w+\]|^[ \t>]*\d+[.)] ",
    re.MULTILINE,
)
_NOT_WORDS = re.compile(r"(?!(?<=\d)[.,](?=\d))[\W_]")


def is_quoted(quote: str, sources: Iterable[str]) -> bool:
    """Letters and digits must be the run's. Punctuation, case, spacing and markup need not."""
    if not quote.strip():
        return True
    texts = [_letters(form) for source in sources for form in {source, _MARKUP.sub("", source)}]

    def holds(pieces: Iterable[str]) -> bool:
        return all(any(_letters(piece) in text for text in texts) for piece in pieces)

    return all(
        holds([piece]) or (any(map(_letters, around := _INSERTION.split(piece))) and holds(around))
        for piece in _GAP.split(comparable(quote))
    )


def _letters(text: str) -> str:
    unescaped = _ESCAPE.sub(lambda found: chr(int(found[1] or "20", 16)), html.unescape(text))
    return _NOT_WORDS.sub("", comparable(unescaped))
