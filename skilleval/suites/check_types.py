"""Every typed check, with its fields and the other names that authors give it.

A row's `kind` names its class in `skilleval.grading.checks`, and its fields are that class's fields.
"""

from typing import Any

from msgspec import Struct


class CheckType(Struct, frozen=True):
    kind: str
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    """Where rows share a name, the first whose required fields are present wins."""


_WORDS = ("path", "case_sensitive", "whole_words")
_REGEX = ("path", "flags")

# fmt: off
CHECK_TYPES = (
    CheckType("regex", ("pattern",), _REGEX, (
        "contains_pattern", "output_contains", "content_contains", "behavior_contains", "regex_match",
        "content", "matches_regex")),
    CheckType("not_regex", ("pattern",), _REGEX, (
        "not_contains_pattern", "output_not_contains", "content_not_contains", "behavior_not_contains",
        "regex_not_match", "not_regex_match", "regex_no_match", "not_content", "content_not", "regex_absent",
        "not_output_contains", "not_content_contains", "not_behavior_contains")),
    CheckType("ordered_content", ("patterns",), _REGEX),
    CheckType("file_contains", ("path", "pattern"), ("flags",), ("file_matches_glob",)),
    CheckType("file_not_contains", ("path", "pattern"), ("flags",)),
    CheckType("file_exists", ("path",), (), ("artifact_exists", "file_matches_glob")),
    CheckType("dir_exists", ("path",)),
    CheckType("contains", ("values",), _WORDS, (
        "contains_phrase", "keyword_present", "contains_all", "output_contains", "content_contains",
        "file_contains")),
    CheckType("not_contains", ("values",), _WORDS, (
        "not_contains_phrase", "keyword_absent", "output_not_contains", "content_not_contains",
        "file_not_contains")),
    CheckType("contains_any", ("values",), _WORDS, ("either_keyword",)),
    CheckType("section", ("values",), ("path", "case_sensitive"), ("required_section",)),
    CheckType("valid_json", (), ("path",)),
    CheckType("valid_yaml", (), ("path",)),
    CheckType("valid_python", (), ("path",)),
    CheckType("valid_sql", (), ("path",)),
    CheckType("valid_markdown", (), ("path",)),
    CheckType("json_schema", ("schema",), ("path",)),
    CheckType("command", ("command",), (), ("command_succeeds",)),
    CheckType("tool_called", ("tools",), ("pattern", "flags"), ("tool_use",)),
    CheckType("tool_not_called", ("tools",), ("pattern", "flags")),
    CheckType("tool_order", ("tools",)),
    CheckType("only_tools", ("tools",)),
    CheckType("max_tool_calls", ("limit",), ("tools",)),
    CheckType("max_failed_calls", ("limit",), ("tools",)),
    CheckType("max_tokens", ("limit",)),
    CheckType("max_seconds", ("limit",)),
    CheckType("expression", ("passes_when",), ("path",)),
)
# fmt: on

FIELD_NAMES = {
    "values": (
        "value",
        "values",
        "phrase",
        "phrases",
        "substring",
        "keyword",
        "keywords",
        "terms",
        "section",
    ),
    "pattern": ("pattern", "content_pattern", "regex"),
    "path": ("path", "glob", "file"),
    "tools": ("tool", "tools"),
    "limit": ("value", "limit", "max"),
}
"""How a field may be spelled, the usual way first. A field that is not here has its own name alone."""

PROSE_FIELDS = ("text", "description", "assertion", "expectation", "criterion", "criteria", "rubric")
LABEL_FIELDS = frozenset(
    {*PROSE_FIELDS, "type", "id", "name", "check", "label", "message", "category", "dimension", "tags"}
    | {"severity", "priority", "note", "notes", "comment", "reason", "rationale", "why", "example", "trap"}
)
"""Fields that describe a check and could not change its verdict."""

VALUE_STANDS_FOR = {
    "regex": "pattern",
    "not_regex": "pattern",
    "file_exists": "path",
    "dir_exists": "path",
    "json_schema": "schema",
    "command": "command",
    **dict.fromkeys(("tool_called", "tool_not_called", "tool_order", "only_tools"), "tool"),
}
"""Types whose one field is also written `value`."""

IMPLIED_FIELDS: dict[str, dict[str, Any]] = {
    **{name: {"whole_words": True} for name in ("keyword_present", "keyword_absent", "either_keyword")},
    # In this dialect `^` is the start of a line; under `regex`, authors rely on it being that of the text.
    **{name: {"flags": "m"} for name in ("content_contains", "content_not_contains")},
}

TYPES_BY_NAME = {
    name: [row for row in CHECK_TYPES if name == row.kind or name in row.aliases]
    for check in CHECK_TYPES
    for name in (check.kind, *check.aliases)
}
