"""A case's `mocks.tools`: each gives a fixed result, or whatever a command prints."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import msgspec

from skilleval.execution.records import RunSpec
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.execution.staging import locate_tool_files
from skilleval.execution.tools.source import Action, Arguments, ToolError, ToolResult, shortened
from skilleval.models.chat import Tool
from skilleval.scheduling.jobs import JobError
from skilleval.suites.world import MockTool

_LONGEST_CALL_SECONDS = 120.0
# What a shell exits with for a program that it cannot find or start.
_DID_NOT_START = (126, 127)


def seconds_for_a_call(spec: RunSpec) -> float:
    """How long a mock or a server may take. Not what the run has left: a hang is not the skill's fault."""
    allowed = spec.environment.limits.max_seconds
    return allowed if spec.world.limits.max_seconds else min(allowed, _LONGEST_CALL_SECONDS)


class MockTools:
    def __init__(self, spec: RunSpec, bench: Workbench) -> None:
        self._spec, self._bench = spec, bench

    def actions(self) -> Sequence[Action]:
        return [self._action(mock) for mock in self._spec.world.mocks.tools]

    def _action(self, mock: MockTool) -> Action:
        tool = Tool(mock.name, mock.description, {"type": "object", "properties": {}, **mock.parameters})
        perform = partial(self._call, mock, _argument_check(tool))
        return Action(tool, perform, "runs" if mock.command else "reads")

    def _call(
        self, mock: MockTool, check: Callable[[Arguments], None], given: Arguments, _: float
    ) -> ToolResult:
        check(given)
        if not mock.command:
            limit = self._spec.environment.limits.max_tool_output_chars
            return ToolResult(shortened(mock.returns or "(no output)", limit))
        command, seconds = locate_tool_files(mock.command, mock.files), seconds_for_a_call(self._spec)
        stdin = msgspec.json.encode(given).decode()
        result = self._bench.shell(command, seconds, stdin=stdin, errors_apart=True)
        if not result.exit_code:
            return ToolResult(result.output.removesuffix("\n") or "(no output)")
        said = "\n".join(filter(None, [result.output.strip(), result.errors.strip()]))
        if result.timed_out:
            raise JobError("rejected", f'the mock tool "{mock.name}" gave no result in {seconds:g} s')
        if result.exit_code in _DID_NOT_START:
            raise JobError("rejected", f'the mock tool "{mock.name}" did not start: {last_words(said)}')
        obstacles = self._bench.obstacles_in(command, msgspec.structs.replace(result, output=result.errors))
        return ToolResult(said or f"[exit code {result.exit_code}]", True, obstacles=tuple(obstacles))


def last_words(output: str) -> str:
    return re.sub(r"\s+", " ", output[-2000:]).strip()[-300:]


def _argument_check(tool: Tool) -> Callable[[Arguments], None]:
    """A real tool refuses arguments that its schema does not allow, and so does a mock."""
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    def broken(reason: str) -> JobError:
        return JobError("rejected", f'the "parameters" of the mock tool "{tool.name}" are wrong: {reason}')

    dialect = validators.validator_for(tool.parameters, Draft202012Validator)
    try:
        dialect.check_schema(tool.parameters)
    except SchemaError as error:
        raise broken(error.message) from error
    # A stranger's pattern could run for ever, and with an empty registry no `$ref` is fetched.
    extend: Any = validators.extend
    validator = extend(dialect, {"pattern": lambda *_: ()})(tool.parameters, registry=Registry())

    def check(given: Arguments) -> None:
        try:
            faults = [f"{error.json_path}: {error.message}" for error in validator.iter_errors(given)]
        except (Unresolvable, RecursionError) as error:
            raise broken("a $ref leads nowhere") from error
        if faults:
            raise ToolError(shortened(f"Invalid arguments. {'; '.join(faults)}", 2000))

    return check
