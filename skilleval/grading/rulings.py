"""A judge's reply, and which assertion each part of it is about."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from msgspec import Struct

from skilleval.checks.words import comparable
from skilleval.models.asking import parse_reply
from skilleval.suites.suite import Assertion

_NUMBER = re.compile(r"\s*(\d{1,4})(?:[.):]\s+|[.):]?\s*\Z)")
_LEAST_LIKENESS = 0.6
_LEAST_LEAD = 0.02
_MOST_COMPARED = 600


class Ruling(Struct, frozen=True):
    text: str | None = None
    evidence: str | None = None
    quote: str | None = None
    passed: bool | None = None
    score: float | None = None
    blocked: bool | None = None
    unseen: bool | None = None
    skill_only: bool | None = None
    show_skill: bool | None = None


class Rulings(Struct, frozen=True):
    expectations: list[Ruling]


class ReplyReader:
    """Reads the replies to one request, and raises ValueError with what to mend."""

    def __init__(self, assertions: Sequence[Assertion]) -> None:
        self._assertions, self._has_warned = assertions, False

    def __call__(self, reply: str) -> Rulings:
        rulings = parse_reply(reply, Rulings).expectations
        if len(rulings) != len(self._assertions):
            raise ValueError(f"it has {len(rulings)} expectations for {len(self._assertions)} assertions")
        rulings = self._in_asked_order(rulings) if len(rulings) > 1 else rulings
        for number, (ruling, assertion) in enumerate(zip(rulings, self._assertions, strict=True), 1):
            if not (ruling.blocked or ruling.unseen or ruling.show_skill) and (
                lack := undecided(ruling, assertion)
            ):
                raise ValueError(f"expectation {number} needs {lack}")
        return Rulings(rulings)

    def _in_asked_order(self, rulings: list[Ruling]) -> list[Ruling]:
        texts = [assertion.text for assertion in self._assertions]
        places = [_place_of(ruling.text or "", texts) for ruling in rulings]
        free = [place for place in range(len(texts)) if place not in places]
        if len(free) == places.count(None) <= 1:
            by_place = {free[0] if at is None else at: each for at, each in zip(places, rulings, strict=True)}
            return [by_place[place] for place in range(len(texts))]
        # The order asked is taken on trust where no text speaks against it, and the judge has been reminded.
        is_in_order = all(place in (index, None) for index, place in enumerate(places))
        if is_in_order and (self._has_warned or not any(ruling.text for ruling in rulings)):
            return rulings
        self._has_warned = True
        raise ValueError('each "text" must be a copy of its own assertion, in the order given')


def undecided(ruling: Ruling, assertion: Assertion) -> str:
    """What a ruling lacks to be a verdict, if anything."""
    if assertion.kind != "rubric":
        return '"passed": true or false' if ruling.passed is None else ""
    low, top = assertion.params.get("low", 1), assertion.params["scale"]
    return "" if ruling.score is not None and low <= ruling.score <= top else f'a "score" from {low} to {top}'


def _place_of(written: str, texts: Sequence[str]) -> int | None:
    """The one assertion that a text is a copy of, however loose."""
    if texts.count(written) == 1:
        return texts.index(written)
    written, texts = comparable(written).strip(), [comparable(text).strip() for text in texts]
    if texts.count(written) == 1:
        return texts.index(written)
    if (number := _NUMBER.match(written)) and not (written := written[number.end() :]):
        return int(number[1]) - 1 if 0 < int(number[1]) <= len(texts) else None
    likeness = [_likeness(written, text) for text in texts]
    best, second = sorted(likeness, reverse=True)[:2]
    return likeness.index(best) if best >= _LEAST_LIKENESS and best - second >= _LEAST_LEAD else None


def _likeness(written: str, text: str) -> float:
    """A judge may shorten a long assertion, or copy the instruction that follows it."""
    shared = min(len(written), len(text), _MOST_COMPARED)
    whole = SequenceMatcher(None, written[:_MOST_COMPARED], text[:_MOST_COMPARED], autojunk=False).ratio()
    return max(whole, 0.9 if shared >= 12 and written[:shared].rstrip(". ") in text[:shared] else 0)
