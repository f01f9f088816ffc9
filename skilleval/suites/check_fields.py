"""From a typed check as written to its canonical kind and fields. A mistake is a ValueError."""

import math
import re
from typing import Any, Literal, get_args, get_origin

import msgspec

from skilleval.checks.base import Check
from skilleval.checks.catalog import CheckField, checks_called, fields_of, known_names
from skilleval.checks.patterns import FLAGS
from skilleval.project.errors import did_you_mean
from skilleval.suites.place import Place
from skilleval.suites.values import as_keyword, as_list, as_text, as_truth, excerpt, first_value, suggestion

PROSE_FIELDS = ("text", "description", "assertion", "expectation", "criterion", "criteria", "rubric")
_LABEL_FIELDS = frozenset(
    {*PROSE_FIELDS, "type", "id", "name", "check", "label", "message", "category", "dimension", "tags"}
    | {"severity", "priority", "note", "notes", "comment", "reason", "rationale", "why", "example", "trap"}
)
_NEGATIONS = {
    **dict.fromkeys(("negate", "negated", "not", "invert"), ("true", "false")),
    "exists": ("false", "true"),
    "match": ("not_contains", "contains"),
}
"""Keys that turn any assertion round, each with the value that does and the one that does not."""
_FLAG_WORDS = {"ignorecase": "i", "multiline": "m", "dotall": "s", "verbose": "x", "unicode": "u"}
_FLAGS_WITH_NO_EFFECT = {"g", "u", "d", "v"}
_DEFAULT_SCALE = 5
_DEFAULT_SHARE = 0.8


def read_check(name: str, given: dict[str, Any], place: Place) -> tuple[str, dict[str, Any]]:
    name = "json_schema" if name == "valid_json" and given.get("schema") else name
    is_negated = not checks_called(name) and bool(checks_called(name.removeprefix("not_")))
    name = name.removeprefix("not_") if is_negated else name
    check, written = _meant(name, given)
    params = {
        field.name: _converted(field, value)
        for field in fields_of(check)
        if (value := _value(field, written)) is not None
    }
    if _has_flags(check) and as_truth(written.get("case_sensitive")) is False:
        params["flags"] = _flags(params.get("flags", "") + "i")
    for rule, message in check(**params).doubts():
        place.note(rule, message)
    _note_unread_fields(check, given, params, place)
    return check.kind, params | ({"negate": True} if is_negated != asks_for_negation(given) else {})


def asks_for_negation(written: dict[str, Any]) -> bool:
    return any(_word(written.get(key)) == turning for key, (turning, _) in _NEGATIONS.items())


def read_rubric(written: dict[str, Any]) -> dict[str, Any]:
    """`scale` is the top of 1..scale, and a score of `threshold` passes."""
    ends = re.findall(r"\d+(?:\.\d+)?", as_text(written.get("scale", _DEFAULT_SCALE)))
    scale = int(max((float(end[:9]) for end in ends), default=0))
    if scale < 2:
        raise ValueError('a rubric\'s "scale" is its top score, such as 5')
    threshold = _converted(
        CheckField("threshold", ("threshold",), float, False), written.get("threshold", _DEFAULT_SHARE)
    )
    needed = math.ceil(round(threshold * scale if threshold < 1 else threshold, 6))
    if needed > scale:
        raise ValueError(f'a rubric\'s "threshold" of {threshold:g} is above its scale of {scale}')
    switches = {"fractional": as_truth(written.get("fractional")), "negate": asks_for_negation(written)}
    return {"scale": scale, "threshold": needed} | {name: True for name, on in switches.items() if on}


def _meant(name: str, given: dict[str, Any]) -> tuple[type[Check], dict[str, Any]]:
    """The check that a name and its fields mean, with the fields that the name implies."""
    if not (checks := checks_called(name)):
        raise ValueError(f'no check "{excerpt(name)}"{did_you_mean(name[:100], [*known_names(), "rubric"])}')
    readings = [(check, _with_implied_fields(check, name, given, len(checks) == 1)) for check in checks]
    for check, written in readings:
        if not _missing(check, written):
            if name.startswith("file_") and first_value(written, ("path", "glob", "file")) is None:
                raise ValueError(f'the check "{name}" needs "path"')
            return check, written
    own = next((reading for reading in readings if reading[0].kind == name), readings[0])
    raise ValueError(f'the check "{name}" needs {_missing(*own)}')


def _with_implied_fields(check: type[Check], name: str, given: dict[str, Any], alone: bool) -> dict[str, Any]:
    implied = dict(check.aliases.get(name, {}))
    if "keyword" in given or "keywords" in given:
        implied["whole_words"] = True
    if "flags" in implied and "flags" in given:
        given = {**given, "flags": [implied["flags"], *as_list(given["flags"])]}
    for field in fields_of(check):
        if alone and field.name == check.value_field and first_value(given, field.keys) is None:
            implied[field.keys[0]] = given.get("value")
    return implied | given


def _missing(check: type[Check], written: dict[str, Any]) -> str:
    absent = [field for field in fields_of(check) if field.required and _value(field, written) is None]
    return " and ".join(f'"{field.keys[0]}"' for field in absent)


def _value(field: CheckField, written: dict[str, Any]) -> Any:
    value = first_value(written, field.keys)
    if get_origin(field.type) is Literal and not field.required:
        # Other tools use the same keys for other things, which then get a finding.
        return value if value in get_args(field.type) else None
    return value


def _has_flags(check: type[Check]) -> bool:
    return "flags" in check.__struct_fields__


def _word(value: Any) -> str:
    return as_keyword(value if (truth := as_truth(value)) is None else truth)


def _note_unread_fields(
    check: type[Check], given: dict[str, Any], params: dict[str, Any], place: Place
) -> None:
    """A field such as `min_count` would have changed the verdict in the author's own tool."""
    known = {key for field in fields_of(check) for key in field.keys}
    read = {key for field in fields_of(check) if field.name in params for key in field.keys} | {
        "weight",
        "arm",
    }
    read |= {key for key, words in _NEGATIONS.items() if _word(given.get(key)) in words}
    read |= {"case_sensitive"} if _has_flags(check) else set()
    read |= {"value"} if check.value_field else set()
    read |= {"files"} if check.kind == "command" else set()
    for key, value in given.items():
        if key not in read and key not in _LABEL_FIELDS and value not in (None, "", []):
            cure = f" with the value {excerpt(value)}" if key in known else suggestion(key, known)
            place.note("unread-field", f'the check "{check.kind}" ignores "{excerpt(key)}"{cure}')


def _converted(field: CheckField, value: Any) -> Any:
    try:
        if field.name == "flags":
            return _flags(value)
        if field.type == list[str]:
            return [_text(item) for item in as_list(value)]
        if convert := {str: _text, bool: _switch, float: _amount}.get(field.type):
            return convert(value)
        return msgspec.convert(value, field.type, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f'"{field.keys[0]}" is of the wrong kind: {error}') from error
    except ValueError as error:
        raise ValueError(f'"{field.keys[0]}" {error}') from error


def _text(value: Any) -> str:
    if isinstance(value, dict | list) or not as_text(value):
        raise ValueError(f"must be text, not {excerpt(value) or 'empty'}")
    return as_text(value)


def _switch(value: Any) -> bool:
    if (truth := as_truth(value)) is None:
        raise ValueError(f"must be true or false, not {excerpt(value)}")
    return truth


def _amount(value: Any) -> float:
    if not re.fullmatch(r"[0-9]{1,15}(\.[0-9]+)?", text := as_text(value).strip()):
        raise ValueError(f"must be a number from 0, not {excerpt(value)}")
    return float(text) if "." in text else int(text)


def _flags(value: Any) -> str:
    words = re.findall(r"[a-z]+", " ".join(map(as_keyword, as_list(value))).replace("re.", ""))
    letters = set("".join(_FLAG_WORDS.get(word, word) for word in words)) - _FLAGS_WITH_NO_EFFECT
    if not letters <= FLAGS.keys():
        raise ValueError(f"takes the letters {', '.join(FLAGS)}, not {excerpt(value)}")
    return "".join(sorted(letters))
