"""Vally's graders, as assertions."""

import re
import shlex
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from skilleval.project.files import File
from skilleval.suites.formats.graders import flagged_pattern, matching, path_exists, scored_rubric, words
from skilleval.suites.formats.written import Unsupported, Written
from skilleval.suites.suite import Assertion
from skilleval.suites.values import excerpt

JUDGED = ("prompt", "panel", "pairwise")
_TEXT = re.compile(r"(output|transcript|file)-(not-)?(contains|matches|exists)")
_SCALES = {"binary": (0, 1), "scale_1_5": (1, 5), "scale_1_10": (1, 10)}
_BUDGETS = {"tool-call-count": "calls", "token-budget": "tokens", "wall-time": "seconds"}
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "": 1}
_CALL_LISTS = {"required": "Calls", "sequence": "Calls in order", "disallowed": "Never calls"}
_ANY_TASK = "The task was done correctly, and the result is clear and well laid out."


def read_grader(
    grader: Written, rubric: Sequence[str], workspace: Sequence[File], hidden: tuple[File, ...]
) -> list[Assertion]:
    kind, config = grader["type"].text(), grader["config"]
    grader.allow_only(("type", "name", "config"))
    if kind == "prompt":
        return [_judged(config, rubric)]
    if found := _TEXT.fullmatch(kind):
        assertion = _text(config, found[1], found[3], config["negate"].flag(bool(found[2])))
    elif kind == "diff-empty":
        assertion = replace(words([""], "equal", source="diff"), text="No file was changed")
    elif kind in ("diff-contains", "diff-not-contains"):
        assertion = _in_diff(config, "-not-" in kind or config["negate"].flag())
    elif kind in _BUDGETS:
        config.allow_only(["max"])
        limit = read_seconds(config["max"]) if kind == "wall-time" else config["max"].number()
        assertion = Assertion(
            f"At most {limit:g} {_BUDGETS[kind]}",
            "within_budget",
            {"measure": _BUDGETS[kind], "limit": limit},
        )
    elif kind in ("completed", "exit-success"):
        assertion = Assertion("The agent gave an answer", "gave_answer")
    elif kind == "tool-calls":
        assertion = _tool_calls(config)
    elif kind in ("run-command", "program"):
        assertion = replace(
            _command(config) if kind == "run-command" else _program(config, [*workspace, *hidden]),
            files=hidden,
        )
    else:
        raise Unsupported(f'the grader "{excerpt(kind)}" is not supported')
    return [replace(assertion, text=grader["name"].text(assertion.text))]


def read_seconds(duration: Written) -> float:
    if not (found := re.fullmatch(r"(\d{1,9}(?:\.\d+)?)\s*(ms|s|m|h|)", duration.text())):
        raise duration.error(f'"{excerpt(duration.value)}" is not a duration; write it as 30s or 5m')
    return float(found[1]) * _UNITS[found[2]]


def _text(config: Written, source: str, test: str, negate: bool) -> Assertion:
    config.allow_only(("negate", "case_sensitive", "substring", "value", "pattern", "path"))
    if test == "exists":
        return path_exists(config["path"].text(), negate=negate)
    where: dict[str, Any] = {"negate": negate}
    if source != "output":
        where |= {"path": config["path"].text()} if source == "file" else {"source": "messages"}
    if test == "matches":
        return matching(flagged_pattern(config["pattern"].text()), **where)
    if source == "file":
        return words([config["value"].text()], **where)
    return words([config["substring"].text()], ignore_case=not config["case_sensitive"].flag(), **where)


def _in_diff(config: Written, negate: bool) -> Assertion:
    config.allow_only(("negate", "value", "pattern"))
    if config["pattern"]:
        return matching(flagged_pattern(config["pattern"].text()), source="diff", negate=negate)
    return words([config["value"].text()], source="diff", negate=negate)


def _judged(config: Written, rubric: Sequence[str]) -> Assertion:
    scale = _SCALES.get(config["scoring"].text("scale_1_5"))
    if scale is None:
        raise config["scoring"].error(f'"scoring" is one of {", ".join(_SCALES)}')
    if "golden_patch" in config["evidence"].texts():
        raise Unsupported("its judge compares with a golden patch")
    criteria = "\n".join(f"- {criterion.strip()}" for criterion in rubric)
    text = "\n\n".join(filter(None, [config["prompt"].text("").strip(), criteria])) or _ANY_TASK
    if scale == _SCALES["binary"]:
        return Assertion(text)
    return scored_rubric(text, *scale, config["threshold"].number(0.5))


def _tool_calls(config: Written) -> Assertion:
    config.allow_only(_CALL_LISTS)
    lists = {key: [_call(entry) for entry in config[key].items()] for key in _CALL_LISTS if config[key]}
    if not lists:
        raise config.error('"tool-calls" needs "required", "disallowed" or "sequence"')
    claims = (
        f"{_CALL_LISTS[key]} "
        + ", ".join(excerpt(next(iter(call["arguments"].values()), call["name"])[0]) for call in calls)
        for key, calls in lists.items()
    )
    return Assertion("; ".join(claims), "expected_calls", lists)


def _call(entry: Written) -> dict[str, Any]:
    if isinstance(entry.value, str):
        return {"name": flagged_pattern(entry.value), "arguments": {}}
    entry.allow_only(("name", "command", "path", "args", "pattern", "result", "min_count"))
    arguments = {key: entry[key].text() for key in ("command", "path") if entry[key]} | entry[
        "args"
    ].variables()
    return {
        "name": flagged_pattern(entry["name"].text()),
        "arguments": {key: flagged_pattern(pattern) for key, pattern in arguments.items()},
        **{key: flagged_pattern(entry[key].text()) for key in ("pattern", "result") if entry[key]},
        "least": int(entry["min_count"].number(1)),
    }


def _invocation(config: Written, key: str, through_shell: bool, seconds: float) -> dict[str, Any]:
    parts = [config[key].text(), *config["args"].texts()]
    command = " ".join(parts) if through_shell else shlex.join(parts)
    return {
        "command": f"cd {shlex.quote(config['sub_path'].text())} && {command}"
        if config["sub_path"]
        else command,
        "variables": config["env"].variables(),
        "seconds": read_seconds(config["timeout"]) if config["timeout"] else seconds,
    }


def _command(config: Written) -> Assertion:
    outputs = ("stdout_contains", "stderr_contains", "stdout_matches", "stdout_not_matches")
    config.allow_only(("command", "args", "sub_path", "env", "timeout", "expected_exit_code", *outputs))
    params = _invocation(config, "command", "args" not in config, 30)
    params["exit_code"] = int(config["expected_exit_code"].number(0))
    for key in outputs:
        params[key] = [flagged_pattern(text) if "matches" in key else text for text in config[key].texts()]
    return Assertion(f"`{excerpt(params['command'])}` gives what is expected", "command_output", params)


def _program(config: Written, present: Sequence[File]) -> Assertion:
    config.allow_only(("program", "args", "sub_path", "env", "timeout", "shell"))
    params = _invocation(config, "program", config["shell"].flag(), 60)
    scripts = [file.text or "" for file in present if file.path.rpartition("/")[2] in params["command"]]
    if any("EVALUATE_GRADER_INPUT" in text for text in (params["command"], *scripts)):
        raise Unsupported("it reads Vally's own record of the run")
    return Assertion(f"`{excerpt(params['command'])}` accepts the result", "printed_result", params)
