"""Runs with no model, on which a case's checks can be tried: its `solution`, and doing nothing."""

import shlex
from contextlib import ExitStack

import msgspec
from msgspec.structs import replace

from skilleval.execution.credential_masking import masked, secrets_of
from skilleval.execution.obstacles import NO_SANDBOX, not_run
from skilleval.execution.records import Environment, RunRecord, RunSpec
from skilleval.execution.run_bench import bench_for, lacking_to_start, require_readable_inputs
from skilleval.execution.run_job import run_spec
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.execution.staging import TEMPORARY_FOLDER
from skilleval.execution.tools.built_in import TOOLS
from skilleval.execution.tools.source import ToolResult
from skilleval.execution.tools.toolbox import Toolbox, case_sources
from skilleval.models.chat import Message, ToolCall
from skilleval.project.files import File
from skilleval.project.model_settings import ModelSettings
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Case, Solution

SOLUTION_TOOLS = tuple(TOOLS)
_SOLUTION_FOLDER = "/solution"
_CALLS = ".tool-calls"
# With no sandbox, /tmp is the machine's own, and only TMPDIR leads to the run's.
_NOTE_A_CALL = f'#!/bin/sh\nprintf "%s\\0%s\\0" "$1" "${{2:-}}" >>"${{TMPDIR:-/tmp}}/{_CALLS}"\n'
_CALL_TOOL = File("call_tool", _NOTE_A_CALL.encode(), True)
_OWN_FOLDER = "/solution-tools"

_Taken = tuple[str, str, ToolResult]


def run_solution(case: Case, environment: Environment, skill: Skill | None = None) -> RunRecord:
    """The script's standard output is the answer. Raises JobError for a case that no agent could start.

    A line `call_tool NAME 'JSON'` in it asks for a call to one of the case's tools, made when it has ended.
    """
    assert case.solution
    return _run(case, case.solution, environment, skill)


def run_nothing(case: Case, environment: Environment, skill: Skill | None = None) -> RunRecord:
    return _run(case, None, environment, skill)


def _run(case: Case, solution: Solution | None, environment: Environment, skill: Skill | None) -> RunRecord:
    spec = run_spec(ModelSettings(), case, skill, 1, environment)
    lacks_shell = "bash" not in spec.tools and (solution or spec.setup)
    if obstacle := lacking_to_start(spec) or (NO_SANDBOX if lacks_shell else None):
        return not_run(obstacle)
    require_readable_inputs(spec.files)
    with bench_for(spec, _folders(solution) if solution else {}) as bench, ExitStack() as servers:
        obstacles = bench.set_up(spec.setup) if spec.setup else []
        toolbox = Toolbox(case_sources(spec, bench, servers))
        answer, steps = _solve(solution, spec, bench, toolbox) if solution else ("", [])
        record = RunRecord(
            answer,
            (Message("user", spec.prompt), *_as_messages(steps), Message("assistant", answer)),
            obstacles=(*obstacles, *(obstacle for *_, result in steps for obstacle in result.obstacles)),
            tools=(*spec.tools, *(tool.name for tool in toolbox.tools)),
        )
        return masked(bench.with_changes(record), secrets_of(spec))


def _folders(solution: Solution) -> dict[str, list[File]]:
    files = [
        replace(file, executable=True) if file.path == solution.script else file for file in solution.files
    ]
    return {solution.folder or _SOLUTION_FOLDER: files, _OWN_FOLDER: [_CALL_TOOL]}


def _solve(solution: Solution, spec: RunSpec, bench: Workbench, toolbox: Toolbox) -> tuple[str, list[_Taken]]:
    text = next(file.text or "" for file in solution.files if file.path == solution.script)
    interpreter = "" if text.startswith("#!") else "python3" if solution.script.endswith(".py") else "bash"
    path = shlex.quote(f"{solution.folder or _SOLUTION_FOLDER}/{solution.script}")
    seconds = spec.environment.limits.max_seconds
    result = bench.shell(f'PATH="$PATH:{_OWN_FOLDER}" {interpreter} {path}', seconds, errors_apart=True)
    whole = replace(result, output=result.output + result.errors)
    ending = "\n[out of time]" if result.timed_out else f"\n[exit code {result.exit_code}]"
    said = whole.output.rstrip() + ending * bool(result.exit_code)
    ran = ToolResult(said, bool(result.exit_code), obstacles=tuple(bench.obstacles_in(text, whole)))
    steps = [("bash", msgspec.json.encode({"command": text}).decode(), ran)]
    noted = f"{TEMPORARY_FOLDER}/{_CALLS}"
    words = bench.read(noted).decode(errors="replace").split("\0") if bench.kind(noted) == "file" else []
    for name, arguments in zip(words[::2], words[1::2], strict=False):
        steps.append((name, arguments or "{}", toolbox.use(ToolCall("", name, arguments), seconds)))
    return result.output.strip(), steps


def _as_messages(steps: list[_Taken]) -> list[Message]:
    messages = []
    for number, (name, arguments, result) in enumerate(steps):
        call = ToolCall(f"call_{number}", name, arguments)
        messages.append(Message("assistant", tool_calls=(call,)))
        messages.append(Message("tool", result.text, tool_call_id=call.id, failed=result.failed))
    return messages
