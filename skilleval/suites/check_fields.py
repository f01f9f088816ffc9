"""From a typed check as written to its canonical kind and fields. A mistake is a ValueError."""

import math
import re
from collections.abc import Callable
from typing import Any

from skilleval.project.errors import did_you_mean
from skilleval.suites.check_types import (
    FIELD_NAMES,
    IMPLIED_FIELDS,
    LABEL_FIELDS,
    TYPES_BY_NAME,
    VALUE_STANDS_FOR,
    CheckType,
)
from skilleval.suites.expressions import parse_expression
from skilleval.suites.patterns import FLAGS, note_if_broken
from skilleval.suites.place import Place
from skilleval.suites.values import as_keyword, as_list, as_text, as_truth, excerpt, first_value, suggestion

_FLAG_WORDS = {"ignorecase": "i", "multiline": "m", "dotall": "s", "verbose": "x", "unicode": "u"}
_FLAGS_WITH_NO_EFFECT = {"g", "u"}
_JOINED_CALLS = re.compile(r"""["']\)\s*(?:and|or|&&|\|\|)\s*\w+\(""", re.IGNORECASE)
_DEFAULT_SCALE = 5
_DEFAULT_SHARE = 0.8


def read_check(name: str, given: dict[str, Any], place: Place) -> tuple[str, dict[str, Any]]:
    if name == "valid_json" and given.get("schema"):
        name = "json_schema"
    if name not in TYPES_BY_NAME:
        raise ValueError(f'no check "{excerpt(name)}"{did_you_mean(name[:100], [*TYPES_BY_NAME, "rubric"])}')
    written = _with_implied_fields(name, given)
    rows = TYPES_BY_NAME[name]
    row = next((row for row in rows if not _missing(row, written)), None)
    if row is None:
        own_row = next((row for row in rows if row.kind == name), rows[0])
        raise ValueError(f'the check "{name}" needs {_missing(own_row, written)}')
    if name.startswith("file_") and _value("path", written) is None:
        raise ValueError(f'the check "{name}" needs "path"')
    params = {field: _convert(field, value) for field, value in _fields(row, written).items()}
    if "flags" in row.optional and as_truth(written.get("case_sensitive")) is False:
        params["flags"] = _flags(params.get("flags", "") + "i")
    _note_doubts(params, place)
    _note_unread_fields(row, given, place)
    return row.kind, params


def read_rubric(written: dict[str, Any]) -> dict[str, int]:
    """`scale` is the top of 1..scale, and a score of `threshold` passes."""
    ends = re.findall(r"\d+(?:\.\d+)?", as_text(written.get("scale", _DEFAULT_SCALE)))
    scale = int(max((float(end[:9]) for end in ends), default=0))
    if scale < 2:
        raise ValueError('a rubric\'s "scale" is its top score, such as 5')
    threshold = _convert("threshold", written.get("threshold", _DEFAULT_SHARE))
    needed = math.ceil(round(threshold * scale if threshold < 1 else threshold, 6))
    if needed > scale:
        raise ValueError(f'a rubric\'s "threshold" of {threshold:g} is above its scale of {scale}')
    return {"scale": scale, "threshold": needed}


def _with_implied_fields(name: str, written: dict[str, Any]) -> dict[str, Any]:
    implied = dict(IMPLIED_FIELDS.get(name, {}))
    if "keyword" in written or "keywords" in written:
        implied["whole_words"] = True
    if "flags" in implied and "flags" in written:
        written = {**written, "flags": [implied["flags"], *as_list(written["flags"])]}
    if (field := VALUE_STANDS_FOR.get(name)) and field not in written and f"{field}s" not in written:
        implied[field] = written.get("value")
    return implied | written


def _value(field: str, written: dict[str, Any]) -> Any:
    return first_value(written, FIELD_NAMES.get(field, (field,)))


def _fields(row: CheckType, written: dict[str, Any]) -> dict[str, Any]:
    values = {field: _value(field, written) for field in (*row.required, *row.optional)}
    return {field: value for field, value in values.items() if value is not None}


def _missing(row: CheckType, written: dict[str, Any]) -> str:
    absent = [field for field in row.required if _value(field, written) is None]
    return " and ".join(f'"{FIELD_NAMES.get(field, (field,))[0]}"' for field in absent)


def _note_doubts(params: dict[str, Any], place: Place) -> None:
    patterns = [*as_list(params.get("pattern")), *params.get("patterns", ())]
    if "passes_when" in params:
        expression = parse_expression(params["passes_when"])
        if expression.name == "matches_regex":
            patterns += expression.arguments
        if any(map(_JOINED_CALLS.search, expression.arguments)):
            cause = f"`{excerpt(params['passes_when'])}` is read as one call with one long argument"
            place.note("joined-expressions", f"{cause}; write each call as its own assertion")
    for pattern in patterns:
        note_if_broken(pattern, params.get("flags", ""), place)


def _note_unread_fields(row: CheckType, given: dict[str, Any], place: Place) -> None:
    """A field such as `negate` or `min_count` would have changed the verdict in the author's own tool."""
    read = {name for field in (*row.required, *row.optional) for name in FIELD_NAMES.get(field, (field,))}
    read |= {"case_sensitive"} if "flags" in row.optional else set()
    read |= {"value"} if row.kind in VALUE_STANDS_FOR else set()
    for key, value in given.items():
        if key not in read and key not in LABEL_FIELDS and value not in (None, "", []):
            place.note(
                "unread-field", f'the check "{row.kind}" ignores "{excerpt(key)}"{suggestion(key, read)}'
            )


def _convert(field: str, value: Any) -> Any:
    try:
        return _CONVERTERS[field](value) if field in _CONVERTERS else _text(value)
    except ValueError as error:
        raise ValueError(f'"{FIELD_NAMES.get(field, (field,))[0]}" {error}') from error


def _text(value: Any) -> str:
    if isinstance(value, dict | list) or not as_text(value):
        raise ValueError(f"must be text, not {excerpt(value) or 'empty'}")
    return as_text(value)


def _texts(value: Any) -> list[str]:
    return [_text(item) for item in as_list(value)]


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


def _schema(value: Any) -> dict[str, Any]:
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    if not isinstance(value, dict) or not isinstance(value.get("$schema", ""), str):
        raise ValueError("must be a JSON Schema, written in place as an object")
    try:
        # With no format checker, a pattern is left to the engine that will really run it.
        validator_for(value, Draft202012Validator).check_schema(value, format_checker=None)  # type: ignore[call-arg]
    except SchemaError as error:
        raise ValueError(f"is not a JSON Schema: {excerpt(error.message)}") from error
    except RecursionError as error:
        raise ValueError("is nested too deeply to check") from error
    return value


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "values": _texts,
    "patterns": _texts,
    "tools": _texts,
    "case_sensitive": _switch,
    "whole_words": _switch,
    "limit": _amount,
    "threshold": _amount,
    "flags": _flags,
    "schema": _schema,
}
