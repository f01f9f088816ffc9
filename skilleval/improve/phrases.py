"""Finding one text's wording in another, whatever the case, spacing and punctuation."""

import re
from collections.abc import Iterable

Phrase = tuple[str, ...]
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_LONGEST = 8


def words_of(text: str) -> Phrase:
    return tuple(_WORD.findall(text.casefold()))


def phrases_of(texts: Iterable[str], shortest: int) -> set[Phrase]:
    """Every run of eight words, and each whole text that has fewer but at least `shortest`."""
    phrases: set[Phrase] = set()
    for words in map(words_of, texts):
        if len(words) >= shortest:
            phrases |= _runs(words, min(len(words), _LONGEST))
    return phrases


def found_in(text: str, phrases: set[Phrase]) -> set[Phrase]:
    words = words_of(text)
    return {run for length in set(map(len, phrases)) for run in _runs(words, length) & phrases}


def _runs(words: Phrase, length: int) -> set[Phrase]:
    return {words[start : start + length] for start in range(len(words) - length + 1)}
