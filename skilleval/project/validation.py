"""Turning a person's data into a record, or into a message that says what to change."""

import json
from typing import Any, TypeVar

import msgspec

from skilleval.project.errors import UserError, did_you_mean

T = TypeVar("T")

_TYPE_NAMES = {
    "array": "a list",
    "boolean": "true or false",
    "integer": "a whole number",
    "null": "null",
    "number": "a number",
    "object": "an object",
    "string": "text",
}


def validated(data: Any, kind: type[T], shown_as: str) -> T:
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        raise UserError(f"{shown_as}{_explain(data, kind) or f': {error}'}") from error


def _explain(data: Any, kind: type) -> str | None:
    # Imported only for a file with a mistake: it would double the time of an unchanged build.
    from jsonschema import Draft202012Validator, validators
    from jsonschema.exceptions import best_match

    # JSON Schema takes 3.0 for an integer, and msgspec does not.
    types = Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, value: type(value) is int)
    validator = validators.extend(Draft202012Validator, type_checker=types)  # type: ignore[no-untyped-call]
    error = best_match(validator(msgspec.json.schema(kind)).iter_errors(data))
    if error is None:
        return None
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error.absolute_path)
    where = f", {place.removeprefix('.')}" if place else ""
    schema: Any = error.schema
    instance: Any = error.instance
    if error.validator == "additionalProperties":
        unknown = next(key for key in instance if key not in schema["properties"])
        return f'{where}: unknown key "{unknown}"{did_you_mean(unknown, schema["properties"])}'
    if error.validator in ("anyOf", "enum", "type"):
        given = json.dumps(instance, ensure_ascii=False, default=str)
        return f"{where}: give {_allowed(schema)}, not {given[:100]}"
    return f"{where}: {error.message[:300]}"


def _allowed(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(map(_allowed, schema["anyOf"]))
    if "enum" in schema:
        choices = ", ".join(map(json.dumps, schema["enum"]))
        return f"one of {choices}" if len(schema["enum"]) > 1 else choices
    # A choice with no type refers to a record.
    name = _TYPE_NAMES[schema.get("type", "object")]
    return f"{name} from {schema['minimum']}" if "minimum" in schema else name
