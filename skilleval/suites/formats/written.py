"""A value in another tool's file, which knows its line when something is wrong with it."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import yaml

from skilleval.project.errors import Finding, UserError
from skilleval.suites.values import as_text, excerpt


class SuiteError(UserError):
    """A mistake in a suite, with its file and line."""

    def __init__(self, file: str, line: int | None, cause: str) -> None:
        super().__init__(f"{file}, line {line or 1}: {cause}")
        self.finding = Finding("error", "broken-suite", cause, file, line or 1)


class Unsupported(Exception):
    """Why a task or a check cannot have here the meaning that it has in its own tool."""


@dataclass
class Document:
    path: Path
    shown: str
    text: str
    first_line: int = 1

    @cached_property
    def _tree(self) -> yaml.Node | None:
        try:
            tree: yaml.Node | None = yaml.compose(self.text.replace("\t", " "), yaml.CSafeLoader)
        except yaml.YAMLError:
            return None
        return tree

    def line_of(self, keys: tuple[str | int, ...]) -> int:
        """Of the value at `keys`, or of the nearest one around it that was written."""
        if self.path.suffix == ".toml":
            found = re.search(rf"^[ \t\[]*{re.escape(str(keys[-1]))}\b", self.text, re.M) if keys else None
            return self.text.count("\n", 0, found.start()) + 1 if found else 1
        node, line = self._tree, 0
        for key in keys:
            if isinstance(node, yaml.MappingNode):
                start, node = next((pair for pair in node.value if pair[0].value == key), (None, None))
            elif isinstance(node, yaml.SequenceNode) and isinstance(key, int) and key < len(node.value):
                start = node = node.value[key]
            else:
                break
            line = start.start_mark.line if start else line
        return self.first_line + line


@dataclass(frozen=True)
class Written:
    """A missing key gives a Written whose value is None, so that paths can be followed without tests."""

    value: Any
    document: Document
    keys: tuple[str | int, ...] = ()

    def __getitem__(self, key: str) -> "Written":
        return Written(self._as_dict().get(key), self.document, (*self.keys, key))

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, dict) and self.value.get(key) is not None

    def __bool__(self) -> bool:
        return self.value not in (None, "", [], {})

    def holding(self, value: Any) -> "Written":
        """Another value that is reported at this place."""
        return Written(value, self.document, self.keys)

    def entries(self) -> dict[str, "Written"]:
        return {key: self[key] for key in self._as_dict()}

    def items(self) -> list["Written"]:
        """A lone value is a list of one."""
        if not isinstance(self.value, list):
            return [self] if self else []
        return [Written(item, self.document, (*self.keys, at)) for at, item in enumerate(self.value)]

    def text(self, default: str | None = None) -> str:
        """With no default, the value is required."""
        if isinstance(self.value, dict | list):
            raise self._wrong_type("text")
        if self or default is not None:
            return as_text(self.value) or default or ""
        raise self.error(f"{self._name} is missing")

    def texts(self) -> list[str]:
        return [item.text() for item in self.items()]

    def variables(self) -> dict[str, str]:
        return {name: value.text("") for name, value in self.entries().items()}

    def number(self, default: float | None = None) -> float:
        try:
            # `0.50` is read from YAML as text, to keep it as it was typed.
            number = float(self.text(None if default is None else str(default)))
        except ValueError:
            raise self._wrong_type("a number") from None
        if not 0 <= number < math.inf:
            raise self._wrong_type("a number from 0")
        return number

    def optional_number(self) -> float | None:
        return self.number() if self else None

    def flag(self, default: bool = False) -> bool:
        if self and not isinstance(self.value, bool):
            raise self._wrong_type("true or false")
        return bool(self.value) if self else default

    def allow_only(self, known: Collection[str]) -> None:
        """A setting that we do not know might have changed the verdict."""
        if unknown := [key for key, value in self.entries().items() if key not in known and value]:
            raise Unsupported(f'its setting "{excerpt(unknown[0])}" is not supported')

    def error(self, cause: str) -> SuiteError:
        return SuiteError(self.document.shown, self.document.line_of(self.keys), cause)

    def finding(self, rule: str, message: str, level: Literal["warning", "info"] = "warning") -> Finding:
        return Finding(level, rule, message, self.document.shown, self.document.line_of(self.keys))

    def _as_dict(self) -> dict[str, Any]:
        if self and not isinstance(self.value, dict):
            raise self._wrong_type("keys with values")
        return self.value or {}

    def _wrong_type(self, wanted: str) -> SuiteError:
        return self.error(f"{self._name} must be {wanted}, not {excerpt(self.value)}")

    @property
    def _name(self) -> str:
        named = [key for key in self.keys if isinstance(key, str)]
        if not named:
            return "the file"
        return f'"{named[-1]}"' if isinstance(self.keys[-1], str) else f'an item of "{named[-1]}"'
