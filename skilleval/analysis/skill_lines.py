"""Which line of SKILL.md a piece of advice points at. It goes by shared words, so it is only a pointer."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from functools import cached_property

# Chinese and Japanese put no spaces between words, so there each two characters stand for one.
_WORD = re.compile(r"(?=([\u3040-\u9fff]{2}))|([^\W_\u3040-\u9fff]{3,})")
_STEM = 5
_LEAST_SHARED = 0.25
_MOST_COMPARED_LINES = 5_000


class SkillLines:
    def __init__(self, header: str = "", body: str = "", earlier: str | None = None) -> None:
        """`earlier` is the whole file as the iteration before had it."""
        self._lines, self._header_lines = (header + body).split("\n"), header.count("\n")
        self._earlier = earlier

    def text_at(self, line: int | None) -> str:
        return self._lines[line - 1].strip() if line and line <= len(self._lines) else ""

    def of_description(self) -> int | None:
        header = enumerate(self._lines[: self._header_lines], 1)
        return next((number for number, line in header if line.startswith("description")), None)

    def nearest(self, text: str, but_not: str = "") -> int | None:
        """The line of the body that has most of these words."""
        return _best(_words(text) - _words(but_not), self._body_words)

    def edited_near(self, text: str) -> tuple[int, str] | None:
        """Where the last edit touched these words, or its only place; and what it took out there."""
        edits = self._edits
        words = {line: _words(f"{removed} {added}") for line, (removed, added) in edits.items()}
        line = _best(_words(text), words) or (next(iter(edits)) if len(edits) == 1 else None)
        return (line, edits[line][0]) if line else None

    @cached_property
    def _body_words(self) -> dict[int, set[str]]:
        body = enumerate(self._lines[self._header_lines :], self._header_lines + 1)
        return {number: _words(line) for number, line in body}

    @cached_property
    def _edits(self) -> dict[int, tuple[str, str]]:
        """By the line where each begins: what it removed, and what it added."""
        before = (self._earlier or "").split("\n")
        if self._earlier is None or max(len(before), len(self._lines)) > _MOST_COMPARED_LINES:
            return {}
        return {
            min(start + 1, len(self._lines)): (_joined(before[was:was_to]), _joined(self._lines[start:end]))
            for kind, was, was_to, start, end in SequenceMatcher(None, before, self._lines).get_opcodes()
            if kind != "equal" and start >= self._header_lines
        }


def _joined(lines: Iterable[str]) -> str:
    return " ".join(lines).strip()


def _words(text: str) -> set[str]:
    return {(pair or word)[:_STEM] for pair, word in _WORD.findall(text.casefold())}


def _best(wanted: set[str], lines: Mapping[int, set[str]]) -> int | None:
    """A short word, or one that many lines have, says little about any of them."""
    counts = Counter(word for line in lines.values() for word in line & wanted)
    worth = {word: (0.25 if len(word) == 3 else 1) / max(counts[word], 1) for word in sorted(wanted)}
    shared = {number: sum(worth[word] for word in sorted(wanted & line)) for number, line in lines.items()}
    best = max(shared, key=shared.__getitem__, default=None)
    return best if best and shared[best] >= max(_LEAST_SHARED * sum(worth.values()), 0.5) else None
