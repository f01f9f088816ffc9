"""Runs whose verdicts are known by construction: each sound one has a twin with one planted fault."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

import msgspec
import yaml
from msgspec import Struct

from skilleval.execution.records import RunRecord
from skilleval.grading.verdicts import Attempt
from skilleval.models.chat import Message, ToolCall
from skilleval.project.files import File
from skilleval.suites.suite import Assertion, Case

LANGUAGES = ("en", "es", "ja")
_TOOLS = ("read_file", "write_file", "list_files", "bash", "ask_user")


class KnownRun(Struct, frozen=True):
    name: str
    fault: str
    """The kind that it has, or that its twin has."""
    passes: bool
    attempt: Attempt
    """Its case has one assertion."""


class _Scenario(Struct, forbid_unknown_fields=True):
    id: str
    fault: str
    task: str
    assertion: str
    sound: dict[str, Any]
    flawed: dict[str, Any]
    inputs: dict[str, str] = {}
    expected: str = ""


@cache
def known_runs() -> tuple[KnownRun, ...]:
    runs = []
    for language in LANGUAGES:
        written = yaml.safe_load(files(__name__).joinpath(f"{language}.yaml").read_bytes())
        for each in msgspec.convert(written, list[_Scenario]):
            case = Case(each.id, each.task, (Assertion(each.assertion),), each.expected, _files(each.inputs))
            for twin, fields in {"sound": each.sound, "flawed": each.sound | each.flawed}.items():
                attempt = Attempt(case, _record(fields), tools=_TOOLS)
                runs.append(KnownRun(f"{language}/{each.id}/{twin}", each.fault, twin == "sound", attempt))
    return tuple(runs)


def _record(fields: dict[str, Any]) -> RunRecord:
    messages = []
    for number, call in enumerate(fields.get("calls", ())):
        made = ToolCall(str(number), call["tool"], json.dumps(call["arguments"], ensure_ascii=False))
        messages.append(Message("assistant", tool_calls=(made,)))
        messages.append(
            Message("tool", call["result"], tool_call_id=made.id, failed=call.get("failed", False))
        )
    written, deleted = _files(fields.get("files", {})), tuple(fields.get("deleted", ()))
    return RunRecord(fields["answer"], tuple(messages), files=written, deleted=deleted)


def _files(texts: dict[str, str]) -> tuple[File, ...]:
    return tuple(File(path, text.encode()) for path, text in texts.items())
