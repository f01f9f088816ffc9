"""Checks on tool calls that were written for another agent, whose tools have other names."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from skilleval.checks.base import Check
from skilleval.checks.finished_run import Call, FinishedRun, Lacking
from skilleval.checks.patterns import search
from skilleval.checks.tool_names import canonical, means, traced_calls
from skilleval.checks.verdict import Verdict, listed

# As Claude Code calls them, and then as Copilot does.
_NAMES_ELSEWHERE = {
    "bash": ("Bash", "bash", "powershell"),
    "read_file": ("Read", "view"),
    "write_file": ("Write", "Edit", "create", "edit"),
    "list_files": ("Glob", "glob"),
    "ask_user": ("AskUserQuestion", "ask_user"),
}


class CallCount(Check, frozen=True):
    call: dict[str, Any]
    """A `tool`, and perhaps a `pattern` for its input as JSON."""
    least: float
    most: float | None

    def grade(self, run: FinishedRun) -> Verdict:
        count = len(_positions(run, self.call))
        return Verdict(
            self.least <= count and (self.most is None or count <= self.most), f"Such calls: {count}."
        )


class FirstCallsOrder(Check, frozen=True):
    before: dict[str, Any]
    after: dict[str, Any]

    def grade(self, run: FinishedRun) -> Verdict:
        before, after = _positions(run, self.before), _positions(run, self.after)
        return Verdict(bool(before and after) and before[0] < after[0], _summary(traced_calls(run)))


class ExpectedCalls(Check, frozen=True):
    """Each call is patterns for its `name`, some `arguments`, its whole input and its `result`."""

    required: Sequence[dict[str, Any]] = ()
    disallowed: Sequence[dict[str, Any]] = ()
    sequence: Sequence[dict[str, Any]] = ()

    def grade(self, run: FinishedRun) -> Verdict:
        calls = traced_calls(run)
        offered = [*run.tools, *(call.tool for call in calls if not call.failed)]
        for wanted in (*self.required, *self.sequence):
            if not any(_has_name(tool, wanted["name"]) or tool.endswith("*") for tool in offered):
                raise Lacking(wanted["name"][0].strip("^$"))
        for unwanted in self.disallowed:
            if found := next((call for call in calls if _fits(call, unwanted)), None):
                return Verdict(False, f"Called {found.tool} with {listed([found.arguments])}.")
        remaining = iter(calls)
        has_all = all(
            sum(_fits(call, wanted) for call in calls) >= wanted.get("least", 1) for wanted in self.required
        )
        in_order = all(any(_fits(call, wanted) for call in remaining) for wanted in self.sequence)
        return Verdict(has_all and in_order, _summary(calls))


def as_claude_logs_them(run: FinishedRun, only_mocks: bool) -> str:
    """A line of JSON for each event, for patterns that were written against Claude Code's own."""
    events: list[dict[str, Any]] = []
    for call in traced_calls(run):
        if not only_mocks:
            name = _NAMES_ELSEWHERE.get(call.tool, (call.tool,))[0]
            events.append({"type": "tool_use", "name": name, "input": _claude_input(call)})
            events.append({"type": "tool_result", "content": call.result})
        elif call.tool.startswith("mcp__"):
            events.append({"tool": call.tool, "input": _input(call), "output": call.result, "verdict": "ok"})
    return "\n".join(map(_compact, events if only_mocks else [*events, {"type": "text", "text": run.answer}]))


def _positions(run: FinishedRun, wanted: dict[str, Any]) -> list[int]:
    # An agent that has both `Edit` and `Write` tells them apart. For ours they are one tool.
    is_meant = str.__eq__ if wanted["tool"] in run.tools else means
    return [
        position
        for position, call in enumerate(traced_calls(run, [wanted["tool"]]))
        if is_meant(wanted["tool"], call.tool)
        and _found(wanted.get("pattern"), _compact(_claude_input(call)))
    ]


def _fits(call: Call, wanted: dict[str, Any]) -> bool:
    given = _input(call)
    given.setdefault("path", given.get("file_path"))
    return (
        _has_name(call.tool, wanted["name"])
        and all(
            isinstance(given.get(key), str) and _found(each, given[key])
            for key, each in wanted["arguments"].items()
        )
        and _found(wanted.get("pattern"), _compact(_input(call)))
        and _found(wanted.get("result"), call.result)
    )


def _has_name(tool: str, pattern: Sequence[str]) -> bool:
    return any(_found(pattern, name) for name in (tool, *_NAMES_ELSEWHERE.get(canonical(tool), ())))


def _found(pattern: Sequence[str] | None, text: str) -> bool:
    return pattern is None or search(pattern[0], text, pattern[1]) is not None


def _input(call: Call) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(given := json.loads(call.arguments), dict):
            return given
    return {}


def _claude_input(call: Call) -> dict[str, Any]:
    is_built_in = call.tool in ("read_file", "write_file")
    return {
        "file_path" if is_built_in and key == "path" else key: value for key, value in _input(call).items()
    }


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _summary(calls: Sequence[Call]) -> str:
    return f"Calls: {listed(' '.join([call.tool, *call.texts[:1]]) for call in calls)}."
