"""What a case with no assertions and no expected output keeps under names of its author's own."""

from typing import Any

from skilleval.project.errors import UserError
from skilleval.suites.assertions import read_assertion, read_prohibition
from skilleval.suites.place import Place
from skilleval.suites.suite import Assertion
from skilleval.suites.values import as_list, as_text

_ASSERTIONS = (
    *("checks", "assert", "scorers", "graders", "rubric", "must", "should", "expected", "expected_response"),
    *("criteria", "success_criteria", "pass_criteria", "acceptance_criteria", "evaluation_criteria"),
)
_REQUIRED = (
    *("must_contain", "must_include", "must_have", "should_contain", "should_include"),
    *("expected_contains", "expected_keywords"),
)
_FORBIDDEN = (
    *("must_not_contain", "must_not_include", "must_avoid", "should_not_contain", "should_not_include"),
    "forbidden",
)
WORD_LIST_KEYS = (*_REQUIRED, *_FORBIDDEN)


def read_stand_ins(written: dict[str, Any], place: Place) -> dict[str, list[Assertion]]:
    """By key. These are guesses, so a key that does not read cleanly is left out and is no error."""
    found = {}
    for key in (*_ASSERTIONS, *WORD_LIST_KEYS):
        try:
            if assertions := [_read(key, item, place) for item in as_list(written.get(key))]:
                found[key] = assertions
        except UserError:
            continue
    return found


def _read(key: str, item: Any, place: Place) -> Assertion:
    if key in WORD_LIST_KEYS and isinstance(item, dict):
        return read_assertion({**item, "type": "regex" if key in _REQUIRED else "not_regex"}, place)
    # Some authors list exact words here and others describe things, and the judge can grade both.
    if key in _FORBIDDEN:
        return read_prohibition("must_not_have", item, place)
    if key in _REQUIRED:
        return Assertion(f"The response includes this: {as_text(item)}")
    if key.startswith("expected") and isinstance(item, str):
        return Assertion(f"The response meets this expected outcome: {item}")
    return read_assertion(item, place)
