"""Words and sentences, in scripts with spaces and without."""

import re
import unicodedata
from itertools import pairwise

_KANA = "\u3040-\u30fa\u30fc-\u30ff\uff66-\uff9f"
_HAN_AND_KANA = f"\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af{_KANA}"
_WIDE_PUNCTUATION = "\u3001-\u3004\u3008-\u3020\u30fb！（），．：；？"
_WORD = re.compile(f"[{_HAN_AND_KANA}]|[^\\s{_HAN_AND_KANA}{_WIDE_PUNCTUATION}]+")
# Thai, Lao, Myanmar and Khmer have no spaces either, and Korean joins its particles to the word.
_NO_WORD_EDGES = re.compile(f"[{_HAN_AND_KANA}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\uac00-\ud7a3]")
_OTHER_SPACES = re.compile("[\u00a0\u2000-\u200a\u202f]")
_SENTENCE_END = re.compile(r"[.!?](?=\s)|[。．！？]+[」』”）]*")


def count_words(text: str) -> int:
    """Runs of non-space, each Chinese or Japanese character being a word."""
    return len(_WORD.findall(text))


def split_sentences(text: str) -> list[str]:
    cuts = [0, *(end.end() for end in _SENTENCE_END.finditer(text)), len(text)]
    return [piece for start, end in pairwise(cuts) if (piece := text[start:end].strip())]


def split_paragraphs(text: str) -> list[str]:
    return [piece for piece in re.split(r"\n\s*\n", text) if piece.strip()]


def comparable(text: str, case_sensitive: bool = False) -> str:
    """Text in the form in which it is searched: an accent or a space is the same however it was typed."""
    spaced = _OTHER_SPACES.sub(" ", text)
    return unicodedata.normalize("NFC", spaced if case_sensitive else spaced.casefold())


def holds_term(text: str, term: str, whole_word: bool = False) -> bool:
    start = text.find(term)
    while whole_word and start >= 0 and (_splits_word(text, start) or _splits_word(text, start + len(term))):
        start = text.find(term, start + 1)
    return start >= 0


def _splits_word(text: str, position: int) -> bool:
    return 0 < position < len(text) and all(map(_is_spaced_letter, text[position - 1 : position + 1]))


def _is_spaced_letter(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN" and not _NO_WORD_EDGES.match(character)
