"""Reading the text, JSON and YAML that people write."""

import json
from pathlib import Path
from typing import Any

from skilleval.project.errors import UserError
from skilleval.project.files import decode_text

MEGABYTE = 1024 * 1024


def read_text(path: Path, shown_as: str, max_bytes: int = 10 * MEGABYTE) -> str:
    """A UTF-8 file's text. `shown_as` is how messages name it: never an absolute path."""
    try:
        if path.stat().st_size > max_bytes:
            raise UserError(f"{shown_as}: larger than the limit of {max_bytes // MEGABYTE} MB")
        return decode_text(path.read_bytes())
    except UnicodeDecodeError as error:
        raise UserError(f"{shown_as}: not UTF-8 (UTF-16, perhaps); save it as UTF-8") from error
    except OSError as error:
        raise UserError(f"{shown_as}: {error.strerror}") from error


def read_document(path: Path, shown_as: str) -> Any:
    """A JSON or YAML file's data, by its ending."""
    text = read_text(path, shown_as)
    if path.suffix != ".json":
        import yaml

        return yaml.safe_load(text)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise UserError(f"{shown_as}, line {error.lineno}: {error.msg}") from error
