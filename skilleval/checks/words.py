"""Words, phrases and sentences, in any script and however they were typed."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from itertools import pairwise

import regex

_KANA = "\u3040-\u30fa\u30fc-\u30ff\uff66-\uff9f"
_HAN_AND_KANA = f"\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af{_KANA}"
_WIDE_PUNCTUATION = "\u3001-\u3004\u3008-\u3020\u30fb！（），．：；？"
_WORD = re.compile(f"[{_HAN_AND_KANA}]|[^\\s{_HAN_AND_KANA}{_WIDE_PUNCTUATION}]+")
# Thai, Lao, Myanmar and Khmer have no spaces either, and Korean joins its particles to the word.
_NO_WORD_EDGES = re.compile(f"[{_HAN_AND_KANA}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\uac00-\ud7a3]")
_OTHER_SPACES = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}+")
_OTHER_WIDTHS = re.compile("[\uff01-\uff9f\ufb00-\ufb06]+")
# An em dash is left as it is: it is no hyphen, and style guides ban it by itself.
_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("‘’‚‛ʼ´′‹›", "'")
    | dict.fromkeys("“”„‟″«»", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2212\ufe63", "-")
    | {"…": "..."}
)
_UNWRITTEN_MARKS = re.compile("(?<=[α-ω\u0308])\u0301|(?<=i)\u0307")
_BETWEEN_WORDS = re.compile(r"(?<=[\w,.:;]) (?=\w)")
_SPACE_OR_WRAP = r"(?: |[ \t]{0,2}[\n\u2028][ \t>]*)"
_EMOJI_STYLE = re.compile("(?<=.)[\ufe0e\ufe0f]")
_SENTENCE_END = re.compile(r"[.!?](?=\s)|[。．！？]+[」』”）]*")


def count_words(text: str) -> int:
    """Runs of non-space, each Chinese or Japanese character being a word."""
    return len(_WORD.findall(text))


def split_sentences(text: str) -> list[str]:
    cuts = [0, *(end.end() for end in _SENTENCE_END.finditer(text)), len(text)]
    return [piece for start, end in pairwise(cuts) if (piece := text[start:end].strip())]


def split_paragraphs(text: str) -> list[str]:
    return [piece for piece in re.split(r"\n\s*\n", text) if piece.strip()]


def visible(text: str) -> str:
    """The text as it looks: with no invisible characters, and each accent and space typed in one way."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _OTHER_SPACES.sub(" ", _INVISIBLE.sub("", text)))


def plainly_typed(text: str) -> str:
    """`visible`, with the apostrophes, quotes, hyphens and letters of a plain keyboard."""
    if text.isascii():
        return text
    return _OTHER_WIDTHS.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), visible(text)).translate(
        _TYPOGRAPHY
    )


def comparable(text: str, case_sensitive: bool = False) -> str:
    """Text in the form in which a phrase is sought."""
    return plainly_typed(text) if case_sensitive else _caseless(plainly_typed(text))


def _caseless(text: str) -> str:
    if text.isascii():
        return text.lower()
    # Greek capitals are written without their accents, and İ folds to an i with a second dot.
    folded = _UNWRITTEN_MARKS.sub("", unicodedata.normalize("NFD", text.casefold()))
    return unicodedata.normalize("NFC", folded)


def find_terms(
    text: str, terms: Sequence[str], case_sensitive: bool = False, whole_words: bool = False
) -> list[str]:
    """The terms that the text holds. One with no letter or digit is about its very characters."""
    forms: list[Callable[[str], str]] = [lambda each: comparable(each, case_sensitive)]
    if not case_sensitive and any("ı" in each for each in (text, *terms)):
        # In Turkish, the small letter of I has no dot.
        forms.append(lambda each: comparable(each.replace("I", "ı")))
    searched = [(form, form(text)) for form in forms]
    return [
        term
        for term in terms
        if (
            any(_holds(haystack, form(term), whole_words) for form, haystack in searched)
            if any(map(str.isalnum, term))
            else _EMOJI_STYLE.sub("", term) in _EMOJI_STYLE.sub("", text) or term in text
        )
    ]


def _holds(text: str, term: str, whole_word: bool) -> bool:
    """A phrase may be wrapped over two lines, as in any PDF."""
    phrase = re.compile(_SPACE_OR_WRAP.join(map(re.escape, _BETWEEN_WORDS.split(term))))
    found = phrase.search(text)
    while whole_word and found and any(_splits_word(text, edge) for edge in found.span()):
        found = phrase.search(text, found.start() + 1)
    return found is not None


def _splits_word(text: str, position: int) -> bool:
    return 0 < position < len(text) and all(map(_is_spaced_letter, text[position - 1 : position + 1]))


def _is_spaced_letter(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN" and not _NO_WORD_EDGES.match(character)
