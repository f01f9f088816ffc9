"""YAML read as the JSON that its author meant, within limits."""

import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import yaml
from yaml.constructor import ConstructorError

from skilleval.project.document_limits import (
    MAX_DEPTH,
    MAX_DOCUMENT_BYTES,
    MEGABYTE,
    MalformedError,
    too_deep,
)
from skilleval.project.errors import UserError

_TAG = "tag:yaml.org,2002:"
# YAML 1.1 would turn `no`, `010`, `12:30`, `1.10` and `2024-01-01` into something other than what was typed.
_PLAIN_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"0|-?[1-9][0-9]{0,17}",
    "float": r"-?(0|[1-9][0-9]{0,17})\.(0|[0-9]*[1-9]|[0-9]+e[-+][0-9]{1,2})",
    "merge": r"<<",
}


class _Loader(yaml.CSafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [(_TAG + name, re.compile(rf"(?:{form})\Z")) for name, form in _PLAIN_SCALARS.items()]
    }
    yaml_constructors: ClassVar[dict[Any, Any]] = {
        tag: constructor
        for tag, constructor in yaml.CSafeLoader.yaml_constructors.items()
        if tag is None or tag.removeprefix(_TAG) in ("null", "bool", "int", "float", "str", "seq", "map")
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        if isinstance(node, yaml.MappingNode):
            _refuse_repeated_keys(node)
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


def _refuse_repeated_keys(node: yaml.MappingNode) -> None:
    # A merge copies keys in from elsewhere in the text, and those may be overridden.
    own = range(node.start_mark.index, node.end_mark.index + 1)
    seen = set()
    for key, _ in node.value:
        if isinstance(key, yaml.ScalarNode) and key.value != "<<" and key.start_mark.index in own:
            if key.value in seen:
                raise ConstructorError(None, None, f'the key "{key.value}" appears twice', key.start_mark)
            seen.add(key.value)


def parse_yaml(text: str, shown_as: str, max_bytes: int = MAX_DOCUMENT_BYTES) -> Any:
    with _explained(text, shown_as):
        _enforce_limits(text, shown_as, max_bytes)
        return yaml.load(text, _Loader)


def holds_yaml_structure(text: str, shown_as: str) -> bool:
    """Whether a stream, with any tags, is mappings and lists. Raises UserError if it is not YAML."""
    with _explained(text, shown_as):
        _enforce_limits(text, shown_as, MAX_DOCUMENT_BYTES)
        documents = [node for node in yaml.compose_all(text, _Loader) if node.tag != f"{_TAG}null"]
    return bool(documents) and all(isinstance(node, yaml.CollectionNode) for node in documents)


@contextmanager
def _explained(text: str, shown_as: str) -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        # Some builds of libyaml stop at a depth of their own, while still reading ahead.
        is_too_deep = "nesting depth" in (error.problem or "")
        raise (too_deep(shown_as) if is_too_deep else _explain(error, text, shown_as)) from error
    except (yaml.YAMLError, ValueError, LookupError) as error:
        raise MalformedError(shown_as, None, f"not valid YAML: {str(error).splitlines()[0]}") from error


def _enforce_limits(text: str, shown_as: str, max_bytes: int) -> None:
    """Measure the document from its events: libyaml builds it by recursion, and would crash on a deep one."""
    # Each level needs one of these marks, and each alias a star.
    if "*" not in text and 2 * sum(map(text.count, "[{-:?")) < MAX_DEPTH:
        return
    size = 0
    anchors: dict[str | None, tuple[int, int]] = {}  # to size and height
    opened: list[tuple[str | None, int]] = []  # anchor, and the size at its start
    heights = [0]
    events: Any = yaml.parse(text, _Loader)
    for event in events:
        if isinstance(event, yaml.ScalarEvent):
            size += len(event.value) + 1
            if event.anchor:
                anchors[event.anchor] = (len(event.value) + 1, 0)
            continue
        if isinstance(event, yaml.CollectionStartEvent):
            # An alias inside its own anchor never ends.
            anchors[event.anchor] = (max_bytes + 1, 0)
            opened.append((event.anchor, size))
            heights.append(0)
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, start), height = opened.pop(), heights.pop() + 1
            anchors[anchor] = (size - start, height)
            heights[-1] = max(heights[-1], height)
        elif isinstance(event, yaml.AliasEvent):
            added, height = anchors.get(event.anchor, (0, 0))
            size += added
            heights[-1] = max(heights[-1], height)
            if size > max_bytes:
                limit = max_bytes // MEGABYTE
                raise UserError(f"{shown_as}: its YAML aliases expand past the limit of {limit} MB")
        if len(opened) + heights[-1] > MAX_DEPTH:
            raise too_deep(shown_as)


def _explain(error: yaml.MarkedYAMLError, text: str, shown_as: str) -> MalformedError:
    mark = error.problem_mark or error.context_mark
    lines = text.split("\n")
    number = min(mark.line, len(lines) - 1) if mark else 0
    problem = error.problem or error.context or ""
    if re.match(r"[ -]*\t", lines[number]):
        cause = "a tab in the indentation is not valid YAML; indent with spaces"
    elif lines[number].startswith("```"):
        cause = "a Markdown fence is not YAML; remove it"
    elif any(":\u00a0" in line for line in lines[max(number - 1, 0) : number + 1]):
        cause = "a no-break space follows a colon, on this line or the one above; type a plain space"
    elif "mapping values are not allowed" in problem:
        cause = "a colon in unquoted text is not valid YAML; put the value in quotes"
    elif "appears twice" in problem:
        cause = f"{problem}; keep one"
    elif "escape" in problem:
        cause = "a backslash in double quotes starts a YAML escape; use single quotes"
    else:
        cause = f"not valid YAML ({problem}); check the indentation, and put text with symbols in quotes"
    return MalformedError(shown_as, number + 1, cause)
