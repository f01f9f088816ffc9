"""Every check by name: ours, and those that other packages add under the entry point `skilleval.checks`."""

import json
from functools import cache
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from msgspec import Struct
from msgspec.structs import fields

from skilleval.checks import (
    command,
    expression,
    matches,
    phrases,
    sections,
    tool_calls,
    validity,
    written_files,
)
from skilleval.checks.base import Check, Spelled

ENTRY_POINTS = "skilleval.checks"
BUILT_IN: tuple[type[Check], ...] = tuple(
    found
    for module in (matches, written_files, phrases, sections, validity, command, tool_calls, expression)
    for name, found in vars(module).items()
    if isinstance(found, type) and found.__module__ == module.__name__
    if issubclass(found, Check) and not name.startswith("_")
)
"""Where several answer to a name, the first whose required fields are written is meant."""


class CheckField(Struct, frozen=True):
    name: str
    keys: tuple[str, ...]
    type: Any
    required: bool


@cache
def fields_of(check: type[Check]) -> tuple[CheckField, ...]:
    hints, found = get_type_hints(check, include_extras=True), []
    for field in fields(check):
        hint = hints[field.name]
        plain, *notes = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        keys = next((note.keys for note in notes if isinstance(note, Spelled)), (field.name,))
        found.append(CheckField(field.name, keys, plain, field.required))
    return tuple(found)


@cache
def checks_called(name: str) -> tuple[type[Check], ...]:
    """Those that an author may mean by a `type`. Ours cannot be replaced. Raises ValueError."""

    def among(checks: tuple[type[Check], ...]) -> tuple[type[Check], ...]:
        return tuple(check for check in checks if name == check.kind or name in check.aliases)

    if found := among(BUILT_IN):
        return found
    added, broken = _added()
    if name in broken:
        raise ValueError(broken[name])
    return among(added)


@cache
def check_of(kind: str) -> type[Check] | None:
    """The class that grades an assertion's `kind`."""
    if found := next((check for check in BUILT_IN if check.kind == kind), None):
        return found
    from skilleval.checks.foreign import CHECKS

    if found := next((check for check in CHECKS if check.kind == kind), None):
        return found
    return next((check for check in _added()[0] if check.kind == kind), None)


def known_names() -> list[str]:
    return [name for check in (*BUILT_IN, *_added()[0]) for name in (check.kind, *check.aliases)]


def describe_checks() -> str:
    """A line for each check, with an example and what passes, for a model that writes cases."""
    return "\n".join(
        json.dumps({"type": check.kind} | json.loads(check.example)) + f": {check.accepts}"
        for check in (*BUILT_IN, *_added()[0])
        if check.accepts
    )


@cache
def _added() -> tuple[tuple[type[Check], ...], dict[str, str]]:
    """Other packages' checks, and why any would not load. Looked for only when a name is not ours."""
    from importlib.metadata import entry_points

    checks, broken = [], {}
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            check = entry.load()
            if not (isinstance(check, type) and issubclass(check, Check)):
                raise TypeError("it is not a subclass of skilleval.checks.Check")
        except Exception as error:  # Another package's fault must not stop the suites that do not use it.
            broken[entry.name] = f'the check "{entry.name}" ({entry.value}) does not load: {error}'
        else:
            check.aliases = {entry.name: {}, **check.aliases}
            checks.append(check)
    return tuple(checks), broken
