"""waza's graders. Most are lists whose score is the share that holds, so each item is an assertion."""

import ast
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from skilleval.project.files import File
from skilleval.suites.formats.graders import go_pattern, hidden_program, matching, path_exists, words
from skilleval.suites.formats.task import Routing
from skilleval.suites.formats.task_files import TaskFiles
from skilleval.suites.formats.written import Unsupported, Written
from skilleval.suites.suite import Assertion
from skilleval.suites.values import excerpt

ROUTING_GRADERS = ("skill_invocation", "trigger")
# With the keys of the earlier `keyword` and `regex` graders.
_WORDS = ("contains", "not_contains", "contains_cs", "not_contains_cs", "must_contain", "must_not_contain")
_PATTERNS = ("regex_match", "regex_not_match", "must_match", "must_not_match")
_LIMITS = {
    "max_tool_calls": ("max_tool_calls", "tool calls", 1),
    "max_tokens": ("max_tokens", "tokens", 1),
    "max_duration_ms": ("max_seconds", "seconds", 1000),
    "max_response_time_ms": ("max_seconds", "seconds", 1000),
}
_WAZA_RECORDS = {
    "transcript",
    "outcome",
    "errors",
    "tool_events",
    "command_invocations",
    "user_input_requests",
}
_VERDICT_TOOLS = {
    "set_waza_grade_pass": "the verdict of a pass",
    "set_waza_grade_fail": "the verdict of a failure",
}


def read_grader(grader: Written, folder: Path, files: TaskFiles) -> list[Assertion]:
    kind, config = grader["type"].text(), grader["config"]
    if kind in ("prompt", "llm"):
        return [_judged(config, config["prompt"] or config["rubric"] or grader["rubric"], folder, files)]
    if kind == "code":
        parts = _code(config["assertions"] or grader["assertions"], config["language"].text("python"))
    elif kind == "program":
        parts = [_program(config, folder, files)]
    elif kind == "json_schema":
        schema = config["schema"] or files.document(files.locate(config["schema_file"], folder, files.root))
        parts = [
            Assertion("The answer is JSON that fits the schema", "answer_json", {"schema": schema.value})
        ]
    elif kind == "diff":
        parts = list(_diff(config, folder, files))
    elif kind in _LISTS:
        parts = list(_LISTS[kind](config))
    else:
        raise Unsupported(f'the grader "{excerpt(kind)}" is not supported')
    if not parts:
        raise grader.error(f'the "{kind}" grader has nothing to check')
    return [replace(part, text=f"{grader['name'].text(kind)}: {part.text}") for part in parts]


def read_routing(grader: Written, prompt: str) -> list[Routing]:
    config = grader["config"]
    if grader["type"].value == "trigger":
        return [Routing(prompt, config["mode"].text("positive") != "negative")]
    lists = ((config["required_skills"], True), (config["forbidden_skills"], False))
    return [Routing(prompt, wanted, name) for names, wanted in lists for name in names.texts()]


def behaviour(config: Written) -> Iterator[Assertion]:
    config.allow_only((*_LIMITS, "required_tools", "forbidden_tools"))
    for key, (kind, unit, divisor) in _LIMITS.items():
        if limit := config[key].number(0) / divisor:
            yield Assertion(f"At most {limit:g} {unit}", kind, {"limit": limit})
    yield from _named_tools(config)


def _named_tools(config: Written) -> Iterator[Assertion]:
    for tool in config["required_tools"].texts():
        yield Assertion(f"Calls {tool}", "tool_called", {"tools": [tool]})
    for tool in config["forbidden_tools"].texts():
        yield Assertion(f"Never calls {tool}", "tool_not_called", {"tools": [tool]})


def _text(config: Written) -> Iterator[Assertion]:
    config.allow_only((*_WORDS, *_PATTERNS))
    for key in _WORDS:
        for text in config[key].texts():
            yield words([text], ignore_case=not key.endswith("_cs"), negate="not_" in key)
    yield from _patterns(config)


def _patterns(config: Written, **where: object) -> Iterator[Assertion]:
    for key in _PATTERNS:
        for pattern in config[key].texts():
            yield matching(go_pattern(pattern), negate="not_" in key, **where)


def _file(config: Written) -> Iterator[Assertion]:
    config.allow_only(("must_exist", "must_not_exist", "content_patterns"))
    for key in ("must_exist", "must_not_exist"):
        for path in config[key].texts():
            yield path_exists(path, folders=True, negate="not_" in key)
    for entry in config["content_patterns"].items():
        yield replace(path_exists(entry["path"].text()), text=f"{entry['path'].text()} can be read")
        yield from _patterns(entry, path=entry["path"].text(), required=True)


def _diff(config: Written, folder: Path, files: TaskFiles) -> Iterator[Assertion]:
    config.allow_only(("expected_files", "context_dir"))
    context = files.locate(config["context_dir"], folder, files.root) if config["context_dir"] else folder
    for entry in config["expected_files"].items():
        where = {"path": entry["path"].text(), "required": True}
        yield path_exists(entry["path"].text())
        if entry["snapshot"]:
            snapshot = files.locate(entry["snapshot"], context, folder / "fixtures")
            yield words([files.text(snapshot)], "equal", **where)
        for fragment in entry["contains"].texts():
            if text := re.sub(r"\A[+-]", "", fragment).strip():
                yield words([text], "all", negate=fragment.startswith("-"), **where)


def _tool_calls(config: Written) -> Iterator[Assertion]:
    config.allow_only(("required_tools", "forbidden_tools", "min_calls", "max_calls"))
    yield from _named_tools(config)
    for key, bound in (("min_calls", "least"), ("max_calls", "most")):
        if config[key]:
            params = {"call": {"tool": "*"}, "least": 0, "most": None, bound: config[key].number()}
            yield Assertion(f"At {bound} {params[bound]:g} tool calls", "call_count", params)


def _tool_constraint(config: Written) -> Iterator[Assertion]:
    config.allow_only(("expect_tools", "reject_tools"))
    for key, listed, verb in (
        ("expect_tools", "required", "Calls"),
        ("reject_tools", "disallowed", "Never calls"),
    ):
        for entry in config[key].items():
            spec = entry.holding({"tool": entry.value}) if isinstance(entry.value, str) else entry
            spec.allow_only(("tool", "command_pattern", "path_pattern"))
            patterns = {name: spec[f"{name}_pattern"].text("") for name in ("command", "path")}
            arguments = {name: go_pattern(f"(?i){text}") for name, text in patterns.items() if text}
            call = {"name": go_pattern(f"(?i){spec['tool'].text()}"), "arguments": arguments}
            label = " ".join(filter(None, [verb, spec["tool"].text(), *patterns.values()]))
            yield Assertion(label, "expected_calls", {listed: [call]})


_LISTS = {
    **dict.fromkeys(("text", "keyword", "regex"), _text),
    "file": _file,
    "behavior": behaviour,
    "tool_calls": _tool_calls,
    "tool_constraint": _tool_constraint,
}


def _judged(config: Written, prompt: Written, folder: Path, files: TaskFiles) -> Assertion:
    if config["mode"].text("independent") != "independent":
        raise Unsupported("it compares two runs; `doit compare` does that")
    text = prompt.text().strip()
    if re.fullmatch(r"\S{1,200}\.(md|txt)", text):
        text = files.required_text(files.locate(prompt, prompt.document.path.parent, folder))
    elif " " not in text and not config["prompt"]:
        raise Unsupported(f'the rubric "{excerpt(text)}" is built into waza')
    for tool, meaning in _VERDICT_TOOLS.items():
        text = text.replace(tool, meaning)
    return Assertion(text)


def _code(expressions: Written, language: str) -> list[Assertion]:
    if language not in ("python", "javascript"):
        raise Unsupported(f'the language "{excerpt(language)}" is not supported')
    for written in expressions.items():
        # Without its strings, in which these words mean nothing.
        code = re.sub(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""", "''", written.text())
        names = set(re.findall(r"\w+", re.sub(r"len\(tool_calls\)|tool_calls\.length", "", code)))
        if used := names & {*_WAZA_RECORDS, "tool_calls"}:
            raise Unsupported(f'it reads "{min(used)}", which is waza\'s own record of the run')
        try:
            ast.parse(written.text().strip() if language == "python" else "0", mode="eval")
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise Unsupported(f"`{excerpt(written.value)}` is not a Python expression") from error
    return [
        Assertion(text.strip(), "true_expression", {"expression": text.strip(), "language": language})
        for text in expressions.texts()
    ]


def _program(config: Written, folder: Path, files: TaskFiles) -> Assertion:
    """waza starts it where waza itself was started, so a word that names a file there is a script."""
    config.allow_only(("command", "args", "timeout"))
    written = [config["command"].text(), *config["args"].texts()]
    parts: list[str] = []
    hidden: list[File] = []
    for word in written:
        candidates = (
            [start / word for start in (folder, *folder.parents)]
            if re.fullmatch(r"[\w./-]{1,200}", word)
            else []
        )
        if script := next((path for path in candidates if files.exists(path) and path.is_file()), None):
            word, needed = hidden_program(script.resolve(), files)
            hidden += needed
        elif re.fullmatch(r"[\w./-]+\.(py|sh|[cm]?js|ts|ps1)", word):
            raise Unsupported(f'"{word}" is missing')
        parts.append(word)
    if any("WAZA_GRADING_CONTEXT" in (text or "") for text in (*written, *(file.text for file in hidden))):
        raise Unsupported("it reads waza's own record of the run")
    params = {"command": shlex.join(parts), "seconds": config["timeout"].number(30) or 30}
    return Assertion(
        f"`{excerpt(shlex.join(written))}` accepts the answer", "answer_accepted", params, files=tuple(hidden)
    )
