"""Where an agent's tools come from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import msgspec
from msgspec import Struct

from skilleval.execution.records import Obstacle
from skilleval.models.chat import Image, Tool, ToolCall

Arguments = dict[str, Any]
Effect = Literal[
    "reads",  # changes nothing, and gives the same for the same files
    "asks",  # waits for the user, which is not the run's time
    "writes",
    "runs",  # starts a command
    "serves",  # reaches a process that lives on, and remembers
    "prepares",  # a case's setup
]


class ToolResult(Struct, frozen=True, omit_defaults=True):
    text: str
    failed: bool = False
    images: tuple[Image, ...] = ()
    opened: tuple[str, ...] = ()
    """The files of the skill under test that the call read or ran."""
    obstacles: tuple[Obstacle, ...] = ()


class ToolError(Exception):
    """What the model is told about a call that it got wrong."""


@dataclass(frozen=True)
class Action:
    """A tool, and what calling it does."""

    tool: Tool
    perform: Callable[[Arguments, float], ToolResult]
    """Takes the seconds that the run has left. Raises ToolError for the model's fault, JobError for ours."""
    effect: Effect = "reads"
    guidance: str = ""
    """What its source wants in the system prompt."""


class ToolSource(Protocol):
    def actions(self) -> Sequence[Action]:
        """Asked once, before the first model call. Raises JobError if the source is broken."""


def text_tool(name: str, description: str, /, **parameters: str) -> Tool:
    """A tool whose parameters, given with their descriptions, are all required strings."""
    properties = {key: {"type": "string", "description": text} for key, text in parameters.items()}
    return Tool(name, description, {"type": "object", "properties": properties, "required": [*properties]})


def arguments_of(call: ToolCall) -> Arguments:
    try:
        return msgspec.json.decode(call.arguments or "{}", type=Arguments)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise ToolError(f"The arguments are not a JSON object: {error}") from error


def texts_for(tool: Tool, given: Arguments) -> list[str]:
    """The arguments of a `text_tool`, in the order of its parameters."""
    if wrong := [name for name in tool.parameters["required"] if not isinstance(given.get(name), str)]:
        raise ToolError(f"{tool.name} needs a string for: {', '.join(wrong)}")
    return [given[name] for name in tool.parameters["required"]]


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}\n[{len(text) - limit} more characters cut]"
