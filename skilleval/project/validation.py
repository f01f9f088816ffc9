"""Turning a person's data into a record, or into a message that says what to change."""

from typing import Any, TypeVar

import msgspec

from skilleval.project.errors import UserError, did_you_mean

T = TypeVar("T")


def validated(data: Any, kind: type[T], shown_as: str) -> T:
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        raise UserError(f"{shown_as}{_explain(data, kind) or f': {error}'}") from error


def _explain(data: Any, kind: type) -> str | None:
    # Imported only for a file with a mistake: it would double the time of an unchanged build.
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    error = best_match(Draft202012Validator(msgspec.json.schema(kind)).iter_errors(data))
    if error is None:
        return None
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error.absolute_path)
    where = f", {place.removeprefix('.')}" if place else ""
    schema: Any = error.schema
    instance: Any = error.instance
    if error.validator == "additionalProperties":
        unknown = next(key for key in instance if key not in schema["properties"])
        return f'{where}: unknown key "{unknown}"{did_you_mean(unknown, schema["properties"])}'
    return f"{where}: {error.message[:300]}"
