"""Reading the text, JSON and YAML that people write."""

import json
import re
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from skilleval.project.document_limits import (
    MAX_DEPTH,
    MAX_DOCUMENT_BYTES,
    MEGABYTE,
    MalformedError,
    too_deep,
)
from skilleval.project.errors import UserError
from skilleval.project.files import decode_text

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def read_text(path: Path, shown_as: str, max_bytes: int = MAX_DOCUMENT_BYTES) -> str:
    """A UTF-8 file's text. `shown_as` is how messages name it: never an absolute path."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UserError(f"{shown_as}: not a regular file")
        if status.st_size > max_bytes:
            raise UserError(f"{shown_as}: larger than the limit of {max_bytes // MEGABYTE} MB")
        text = decode_text(path.read_bytes())
    except UnicodeDecodeError as error:
        raise UserError(f"{shown_as}: not UTF-8 (UTF-16, perhaps); save it as UTF-8") from error
    except OSError as error:
        raise UserError(f"{shown_as}: {error.strerror}") from error
    if "\0" in text:
        raise UserError(f"{shown_as}: holds NUL bytes (UTF-16, perhaps); save it as UTF-8")
    return text


def read_document(path: Path, shown_as: str) -> Any:
    """A JSON or YAML file's data, by its ending."""
    text = read_text(path, shown_as)
    if path.suffix.lower() == ".json":
        return parse_json(text, shown_as)
    from skilleval.project.plain_yaml import parse_yaml

    return parse_yaml(text, shown_as)


def parse_json(text: str, shown_as: str) -> Any:
    try:
        data = json.loads(text, object_pairs_hook=_without_lost_values, parse_constant=_refuse_constant)
        if _SURROGATE_ESCAPE.search(text):
            json.dumps(data, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise _explain(error, shown_as) from error
    except UnicodeEncodeError as error:
        raise MalformedError(shown_as, None, "a \\u escape is half of a character; remove it") from error
    except ValueError as error:
        raise MalformedError(shown_as, None, str(error)) from error
    except RecursionError as error:
        raise too_deep(shown_as) from error
    if _is_too_deep(data):
        raise too_deep(shown_as)
    return data


def _without_lost_values(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        for key, value in pairs:
            if mapping[key] is not value and mapping[key] != value:
                raise ValueError(f'the key "{key}" appears twice in one object; keep one')
    return mapping


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number")


def _explain(error: json.JSONDecodeError, shown_as: str) -> MalformedError:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if "trailing comma" in error.msg or (before.endswith(",") and rest.startswith(("]", "}"))):
        line = error.lineno if rest.startswith(",") else before.count("\n") + 1
        return MalformedError(shown_as, line, "a trailing comma is not valid JSON; remove it")
    if not before and not rest:
        cause = "the file is empty"
    elif rest.startswith("```"):
        cause = "a Markdown fence is not JSON; remove it"
    elif rest.startswith(("//", "/*", "#")):
        cause = "JSON has no comments; remove it"
    elif rest.startswith(("'", "“", "”", "‘")):
        cause = 'JSON needs straight double quotes (")'
    elif "escape" in error.msg:
        cause = "a backslash must be doubled in JSON"
    else:
        cause = f"not valid JSON at column {error.colno}: {error.msg.removesuffix(' at')}"
    return MalformedError(shown_as, error.lineno, cause)


def _is_too_deep(data: Any) -> bool:
    level: Iterable[Any] = [data]
    for _ in range(MAX_DEPTH + 1):
        nested = [value for value in level if type(value) in (dict, list)]
        if not nested:
            return False
        level = [child for value in nested for child in (value.values() if type(value) is dict else value)]
    return True
