"""Reading one assertion: a sentence, a sentence that is really a check, or an object."""

import re
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from skilleval.suites.check_fields import read_check, read_rubric
from skilleval.suites.check_types import PROSE_FIELDS
from skilleval.suites.place import Place
from skilleval.suites.suite import Assertion
from skilleval.suites.values import as_keyword, as_list, as_text, excerpt, first_text
from skilleval.suites.words import count_words

PROHIBITIONS = {
    "must_not": "The response must not do this",
    "must_not_have": "The response must not have this",
}
# These hold a sentence in some files and an identifier in others.
_SOMETIMES_PROSE_KEYS = ("check", "name")
_QUOTED = r"""(?:'(?>[^']++|(?<=\w)'(?=\w))++'|"[^"]++")"""
_SHORTHAND = {
    kind: re.compile(rf"{verb}\s+{_QUOTED}(?>\s+{joint}\s+{_QUOTED})*+\.?", re.IGNORECASE)
    for kind, verb, joint in (
        ("contains", "contains", r"and(?:\s+contains)?"),
        ("contains_any", "contains", r"or(?:\s+contains)?"),
        ("not_contains", "does not contain", r"(?:or|and\s+does not contain)"),
    )
}


def read_assertion(written: Any, place: Place) -> Assertion:
    if isinstance(written, str) and written.strip():
        return _from_sentence(written.strip())
    if not isinstance(written, dict):
        raise place.error(f"an assertion is a sentence or an object, not {excerpt(written) or 'empty'}")
    prose = _prose(written)
    name = "expression" if written.get("passes_when") else as_keyword(written.get("type"))
    if name in ("", "prose"):
        return Assertion(_require_prose(written, place))
    try:
        if name == "rubric":
            return Assertion(_require_prose(written, place), "rubric", read_rubric(written))
        kind, params = read_check(name, written, place)
    except ValueError as problem:
        if not prose:
            raise place.error(str(problem)) from problem
        place.note("judged-check", f"the judge grades its text instead: {problem}")
        return Assertion(prose)
    return Assertion(prose or default_label(kind, params), kind, params)


def read_prohibition(key: str, written: Any, place: Place) -> Assertion:
    """An item of `must_not` or `must_not_have`, as the sentence that the judge is asked."""
    text = read_assertion(written, place).text if isinstance(written, dict) else as_text(written).strip()
    if not text:
        raise place.error(f'an item of "{key}" is empty; remove it')
    return Assertion(f"{PROHIBITIONS[key]}: {text}")


def with_unique_labels(assertions: Iterable[Assertion], place: Place) -> tuple[Assertion, ...]:
    """Drop exact repeats, and number different checks that share a label."""
    by_label: dict[str, list[Assertion]] = {}
    labelled = []
    for assertion in assertions:
        namesakes = by_label.setdefault(assertion.text, [])
        if assertion in namesakes:
            place.note("duplicate-assertion", f'"{excerpt(assertion.text)}" is written twice and counts once')
            continue
        namesakes.append(assertion)
        suffix = f" (#{len(namesakes)})" if len(namesakes) > 1 else ""
        labelled.append(replace(assertion, text=assertion.text + suffix))
    return tuple(labelled)


def _from_sentence(sentence: str) -> Assertion:
    for kind, shape in _SHORTHAND.items():
        if shape.fullmatch(sentence):
            return Assertion(
                sentence, kind, {"values": [term[1:-1] for term in re.findall(_QUOTED, sentence)]}
            )
    return Assertion(sentence)


def _prose(written: dict[str, Any]) -> str:
    sentences = (first_text(written, [key]) for key in _SOMETIMES_PROSE_KEYS)
    text = first_text(written, PROSE_FIELDS) or next(
        (text for text in sentences if count_words(text) > 1), ""
    )
    return text.strip()


def _require_prose(written: dict[str, Any], place: Place) -> str:
    if prose := _prose(written):
        return prose
    is_split_at_colon = len(written) == 1 and not place.file.endswith(".json") and "type" not in written
    cure = "put a sentence with a colon in quotes" if is_split_at_colon else 'give it a "text"'
    raise place.error(
        f"the assertion {excerpt(written)} has no sentence to judge and no check to run; {cure}"
    )


def default_label(kind: str, params: dict[str, Any]) -> str:
    if kind == "expression":
        subject = str(params["passes_when"])
    else:
        shown = ("values", "tools", "pattern", "patterns", "command", "limit")
        terms = [term for field in shown for term in as_list(params.get(field))]
        subject = f"{kind} " + ", ".join(
            f'"{term}"' if isinstance(term, str) else str(term) for term in terms
        )
    if "path" not in params:
        return subject.strip()
    return f"{subject.strip()}{' ' if kind.endswith('_exists') else ' in '}{params['path']}"
