"""An assertion as a sentence names it."""

import re

from skilleval.analysis.numbers import quoted

# The labels that typed checks get where their author gave none.
_CHECK_LABEL = re.compile(r'(?:not )?[a-z_]+ ".*', re.DOTALL)
_PATTERN_LABEL = re.compile(r'(not[ _])?regex "(.*)"( in \S+)?', re.DOTALL)


def named(text: str, longest: int = 100) -> str:
    """In quotes, or as "the check …". A regular expression is told by the words that it seeks."""
    if found := _PATTERN_LABEL.fullmatch(text):
        from skilleval.checks.patterns import in_words

        text = f"{'against' if found[1] else 'for'} {in_words(found[2])}{found[3] or ''}"
    elif not _CHECK_LABEL.fullmatch(text):
        return quoted(text, longest)
    return f"the check {quoted(text, longest)[1:-1]}"


def sought_by(text: str) -> str:
    """The first words that a typed check's label asks for. Empty for a prohibition or a sentence."""
    found = re.match(r'the check (?!not[ _]|against|\w*not_)[^"]*"([^"]+)"', named(text, 1000))
    return found[1] if found else ""
