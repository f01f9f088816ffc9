"""The YAML block at the top of SKILL.md, valid or not."""

import re
import textwrap
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from skilleval.project.document_limits import MEGABYTE, MalformedError
from skilleval.project.errors import Finding
from skilleval.project.plain_yaml import parse_yaml

MAX_SKILL_BYTES = 2 * MEGABYTE
_OPENING = re.compile(r"(?P<before>\s*+(?><!--.*?-->\s*+)*+)---[ \t]*\n", re.DOTALL)
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.MULTILINE)
_KEY = re.compile(r"^([\w-]+)[ \t]*:(?!//)", re.MULTILINE)
_COMMENT = re.compile(r"(?:\A|\S)[ \t]++(#.*)")
_BLOCK_INDICATOR = re.compile(r"\A[|>][-+0-9]*[ \t]*\n")
# As far down as `metadata.<vendor>.requires.env`, so that a slip nearby cannot hide a credential.
_RECOVERY_DEPTH = 4
_MOST_RECOVERED_KEYS = 200
_ABSENT = "there is no frontmatter; start the file with a name and a description between lines of ---"


class Frontmatter(Struct, frozen=True):
    header: str = ""
    fields: dict[str, Any] = {}
    """`name` and `description`, where present, are text."""
    findings: tuple[Finding, ...] = ()


def read_frontmatter(text: str, file_name: str) -> Frontmatter:
    """Raises UserError only for a block that is over a limit."""
    opening = _OPENING.match(text)
    closing = _CLOSING.search(text, opening.end()) if opening else None
    if not (opening and closing):
        cause = "the frontmatter is never closed; end it with a line of ---" if opening else _ABSENT
        return Frontmatter(findings=(Finding("warning", "no-frontmatter", cause, file_name, 1),))
    block = text[opening.end() : closing.start()]
    first_line = text.count("\n", 0, opening.end())
    findings = []
    if opening["before"]:
        cause = "agents look for the frontmatter on the first line; move it there"
        findings.append(Finding("warning", "frontmatter-position", cause, file_name, first_line))
    try:
        fields = _parse_mapping(block, file_name)
    except MalformedError as error:
        fields = _recover(block, file_name, _RECOVERY_DEPTH)
        line = first_line + (error.line or 1)
        findings.append(Finding("warning", "frontmatter-yaml", error.cause, file_name, line))
    for key in ("name", "description"):
        if not isinstance(fields.get(key, ""), str):
            written = _entries(block).get(key, "")
            fields[key] = "" if fields[key] is None else _as_written(written)
    findings += _cut_values(block, fields, file_name, first_line)
    return Frontmatter(text[: closing.end()], fields, tuple(findings))


def _cut_values(block: str, fields: dict[str, Any], file_name: str, first_line: int) -> Iterator[Finding]:
    """Outside quotes, ` #` starts a comment, for us as for every agent."""
    entries = _entries(block) if "#" in block else {}
    for key in ("description", "when_to_use"):
        written, value = entries.get(key, ""), fields.get(key)
        comment = _COMMENT.search(written)
        is_plain = not written.lstrip().startswith(("'", '"', "|", ">"))
        if comment and is_plain and comment[1].strip() not in str(value):
            lost = comment[1].strip()
            message = f'" #" starts a YAML comment, so the {key} loses "{lost[:60]}"; put all of it in quotes'
            line = first_line + 1 + block.count("\n", 0, block.index(written) + comment.start())
            yield Finding("warning", "description-cut", message, file_name, line)


def _parse_mapping(block: str, file_name: str) -> dict[str, Any]:
    fields = parse_yaml(block, file_name, MAX_SKILL_BYTES)
    if fields is not None and not isinstance(fields, dict):
        raise MalformedError(file_name, 1, "the frontmatter is not a YAML mapping; write `key: value` lines")
    return fields or {}


def _entries(block: str) -> dict[str, str]:
    """Each unindented key, with the text from its colon to the next key."""
    pieces = _KEY.split(block, maxsplit=_MOST_RECOVERED_KEYS)
    return dict(zip(pieces[1::2], pieces[2::2], strict=True))


def _recover(block: str, file_name: str, depth: int) -> dict[str, Any]:
    """Read a broken block one key at a time, so that a mistake spoils only its own value."""
    fields = {}
    for key, written in _entries(block).items():
        try:
            fields[key] = _parse_mapping(f"value: {written}", file_name)["value"]
        except MalformedError:
            on_key_line, _, below = written.partition("\n")
            is_nested = depth > 1 and not on_key_line.strip() and key not in ("name", "description")
            nested = _recover(textwrap.dedent(below.expandtabs(2)), file_name, depth - 1) if is_nested else {}
            fields[key] = nested or _as_written(written)
    return fields


def _as_written(written: str) -> str:
    lines = _BLOCK_INDICATOR.sub("", written.lstrip()).split("\n")
    text = " ".join(line.strip() for line in lines if line.strip() and not line.startswith("#"))
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
