"""Reading one assertion: a sentence, a sentence that is really a check, or an object."""

import re
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from skilleval.checks.words import count_words
from skilleval.suites.check_fields import PROSE_FIELDS, asks_for_negation, read_check, read_rubric
from skilleval.suites.place import Place
from skilleval.suites.suite import Assertion
from skilleval.suites.values import as_keyword, as_list, as_text, excerpt, first_text

PROHIBITIONS = {
    "must_not": "The response must not do this",
    "must_not_have": "The response must not have this",
}
_ARMS = {"both": "both", "with_skill": "with_skill", "with_only": "with_skill"}
_LABELLING = ("values", "tools", "pattern", "patterns", "command", "limit")
_NOT_LABELLING = {"path", "schema", "negate"}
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
    return replace(_from_object(written, place), **_how_it_counts(written, place))


def _from_object(written: dict[str, Any], place: Place) -> Assertion:
    prose = _prose(written)
    name = "expression" if written.get("passes_when") else as_keyword(written.get("type"))
    if name in ("", "prose"):
        return _judged(_require_prose(written, place), written)
    try:
        if name == "rubric":
            return Assertion(_require_prose(written, place), "rubric", read_rubric(written))
        kind, params = read_check(name, written, place)
    except ValueError as problem:
        if not prose:
            raise place.error(str(problem)) from problem
        place.note("judged-check", f"the judge grades its text instead: {problem}")
        return _judged(prose, written)
    return Assertion(prose or default_label(kind, params), kind, params)


def _judged(sentence: str, written: dict[str, Any]) -> Assertion:
    return Assertion(sentence, params={"negate": True} if asks_for_negation(written) else {})


def _how_it_counts(written: dict[str, Any], place: Place) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if (weight := written.get("weight")) is not None:
        if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", as_text(weight).strip()):
            fields["weight"] = float(weight)
        else:
            place.note("unread-field", f"the weight {excerpt(weight)} is taken as 1; write a number from 0")
    if arm := as_keyword(written.get("arm")):
        if arm in _ARMS:
            fields["arm"] = _ARMS[arm]
        else:
            place.note("unread-field", f'the arm "{excerpt(arm)}" is ignored; write "with_skill" or "both"')
    return fields


def read_prohibition(key: str, written: Any, place: Place) -> Assertion:
    """An item of `must_not` or `must_not_have`, as the sentence that the judge is asked."""
    text = _from_object(written, place).text if isinstance(written, dict) else as_text(written).strip()
    if not text:
        raise place.error(f'an item of "{key}" is empty; remove it')
    counts = _how_it_counts(written, place) if isinstance(written, dict) else {}
    return Assertion(f"{PROHIBITIONS[key]}: {text}", **counts)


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
        # Another package's check has fields of its own.
        shown = [field for field in _LABELLING if field in params] or sorted(params.keys() - _NOT_LABELLING)
        terms = [term for field in shown for term in as_list(params[field])]
        subject = f"{kind} " + ", ".join(
            f'"{term}"' if isinstance(term, str) else str(term) for term in terms
        )
    subject = f"not {subject}" if params.get("negate") else subject
    if "path" not in params:
        return subject.strip()
    return f"{subject.strip()}{' ' if kind.endswith('_exists') else ' in '}{params['path']}"
