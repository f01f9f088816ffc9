"""The graders of `claude plugin eval`, as assertions."""

import re
from typing import Any

from msgspec.structs import replace

from skilleval.suites.formats.graders import javascript_pattern, matching, path_exists
from skilleval.suites.formats.written import Unsupported, Written
from skilleval.suites.suite import Assertion
from skilleval.suites.values import excerpt

_SOURCES = {"last_message": "answer", "trace": "trace", "files": "file_names", "mock_calls": "mock_calls"}
_FOCUS = {
    "answer": "",
    "trace": "Of the whole run, with its tool calls: ",
    "file_names": "Of the names of the files that were made: ",
    "mock_calls": "Of the calls of MCP tools: ",
}


def read_grader(name: str, grader: Written, body: str) -> list[Assertion]:
    """`body` is the text of the grader's Markdown file, which stands for its rubric or its pattern."""
    kind = grader["type"].text()
    if kind == "llm":
        where = _target(grader["focus"])
        focus = f"Of the file {where['path']}: " if "path" in where else _FOCUS[where["source"]]
        return [Assertion(focus + grader["criteria"].text(body or None).strip())]
    if kind == "regex":
        assertion = _regex(grader, body)
    elif kind == "file_exists":
        assertion = path_exists(grader["path"].text(), made=True, negate=not grader["exists"].flag(True))
    elif kind == "tool_used":
        most = grader["max"].optional_number()
        least = grader["min"].number(0 if most == 0 else 1)
        times = f"{least:g} to {most:g}" if most is not None else f"at least {least:g}"
        claim = (
            f"Calls {grader['tool'].text()} {times} times"
            if most != 0
            else f"Never calls {grader['tool'].text()}"
        )
        assertion = Assertion(claim, "call_count", {"call": _call(grader), "least": least, "most": most})
    elif kind == "tool_order":
        before, after = _call(grader["before"]), _call(grader["after"])
        if "Skill" in (before["tool"], after["tool"]):
            raise Unsupported("it asks when a skill was loaded, which a baseline cannot do")
        assertion = Assertion(
            f"Calls {before['tool']} before {after['tool']}",
            "first_calls_order",
            {"before": before, "after": after},
        )
    else:
        raise Unsupported(f'the grader "{excerpt(kind)}" is not supported')
    return [replace(assertion, text=f"{name}: {assertion.text}")]


def _target(written: Written) -> dict[str, Any]:
    if isinstance(written.value, dict):
        return {"path": written["path"].text(), "required": True}
    if (source := _SOURCES.get(written.text("last_message"))) is None:
        raise written.error(f'"{excerpt(written.value)}" is not one of {", ".join(_SOURCES)}, or a file')
    return {"source": source}


def _regex(grader: Written, body: str) -> Assertion:
    pattern = javascript_pattern(grader["pattern"].text(body or None), grader["flags"].text(""))
    mode, where = grader["match"].text("contains"), _target(grader["target"])
    if counted := re.fullmatch(r"count:\s*(\d{1,6})", mode):
        return matching(pattern, count=int(counted[1]), **where)
    if mode not in ("contains", "not_contains"):
        raise grader["match"].error('"match" is contains, not_contains or count:N')
    return matching(pattern, negate=mode == "not_contains", **where)


def _call(written: Written) -> dict[str, Any]:
    if not isinstance(written.value, dict):
        return {"tool": written.text()}
    narrowed = (
        {"pattern": javascript_pattern(written["input_match"].text())} if written["input_match"] else {}
    )
    return {"tool": written["tool"].text(), **narrowed}
