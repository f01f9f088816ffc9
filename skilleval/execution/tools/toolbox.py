"""The tools of one run, from all their sources. What a model gets wrong comes back to it as a failed call."""

from collections.abc import Iterable
from contextlib import ExitStack

from skilleval.execution.obstacles import missing_tool
from skilleval.execution.records import RunSpec
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.execution.tools.built_in import TOOLS
from skilleval.execution.tools.mocks import MockTools
from skilleval.execution.tools.skill_loader import LOAD_SKILL
from skilleval.execution.tools.source import Action, Effect, ToolError, ToolResult, ToolSource, arguments_of
from skilleval.models.chat import Tool, ToolCall


def case_sources(spec: RunSpec, bench: Workbench, stack: ExitStack) -> list[ToolSource]:
    """The case's MCP servers, which live until `stack` is closed, and then its mocks."""
    servers: list[ToolSource] = []
    if spec.world.mcp_servers:
        from skilleval.execution.tools.mcp_servers import McpTools

        servers = [McpTools(server, spec, bench, stack) for server in spec.world.mcp_servers]
    return [*servers, MockTools(spec, bench)]


class Toolbox:
    def __init__(self, sources: Iterable[ToolSource]) -> None:
        """Of two tools with one name the later counts, so a mock can stand in for any tool."""
        self._actions = {action.tool.name: action for source in sources for action in source.actions()}

    @property
    def tools(self) -> tuple[Tool, ...]:
        return tuple(action.tool for action in self._actions.values())

    @property
    def guidance(self) -> list[str]:
        return list(dict.fromkeys(action.guidance for action in self._actions.values() if action.guidance))

    def effect_of(self, call: ToolCall) -> Effect:
        return action.effect if (action := self._actions.get(call.name)) else "reads"

    def use(self, call: ToolCall, seconds_left: float) -> ToolResult:
        if not (action := self._actions.get(call.name)):
            return self._lacking(call.name)
        return _attempt(action, call, seconds_left)

    def _lacking(self, name: str) -> ToolResult:
        text = f'There is no tool "{name}". The tools are: {", ".join(self._actions)}'
        is_ours = name in TOOLS or name == LOAD_SKILL.name
        return ToolResult(text, failed=True, obstacles=() if is_ours else (missing_tool(name),))


def _attempt(action: Action, call: ToolCall, seconds_left: float) -> ToolResult:
    try:
        return action.perform(arguments_of(call), seconds_left)
    except ToolError as error:
        return ToolResult(str(error), failed=True)
    except OSError as error:
        # Not the error's own text, which names a path of this machine.
        return ToolResult(f"{call.name} failed: {error.strerror}", failed=True)
    except ValueError as error:
        return ToolResult(f"{call.name} failed: {error}", failed=True)
