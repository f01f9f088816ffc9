"""What the executor needs to know of an agent program."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import msgspec
from msgspec import Struct

from skilleval.execution.records import Environment, StopReason
from skilleval.models.chat import Image, Message, ToolCall, Usage
from skilleval.project.model_settings import ModelSettings
from skilleval.skills.skill import Skill


class Fault(Struct, frozen=True):
    """The program's own word that the model gave it no answer."""

    message: str
    status: int | None = None
    cause: Literal["context", "credit", "usage_limit", "rate_limit"] | None = None
    """Where the program tells more than the status does."""
    resets_at: float | None = None
    """Of a subscription's usage limit, in seconds since 1970."""


@dataclass
class Stream:
    """What a program printed, in the built-in agent's terms."""

    messages: list[Message] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    cached_tokens: int = 0
    """Those of the input that were read from the provider's cache."""
    loaded: tuple[str, ...] = ()
    """The names of the skills whose text reached the model."""
    stop_reason: StopReason | None = None
    """None if the stream broke off."""
    fault: Fault | None = None
    awaits_model: bool = False
    """Whether it broke off before the model began a reply, in a program that retries in silence."""
    seconds: float = 0.0

    def add_text(self, text: str) -> None:
        self.messages.append(Message("assistant", text))

    def add_step(self, tool: str, arguments: object, result: str, failed: bool) -> None:
        call = ToolCall(f"call_{len(self.messages)}", tool, msgspec.json.encode(arguments).decode())
        self.messages.append(Message("assistant", tool_calls=(call,)))
        self.messages.append(Message("tool", result, tool_call_id=call.id, failed=failed))


@dataclass(frozen=True)
class Invocation:
    arguments: Sequence[str]
    """Those after the program's own command. The prompt goes to standard input."""
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Extras:
    """What one start of a program is given beyond a plain case's prompt."""

    servers: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The command of each MCP server, by name."""
    system_prompt: str | None = None
    is_conversation: bool = False
    resumes: bool = False
    shell_variables: Mapping[str, str] = field(default_factory=dict)
    """For a program that keeps its shell apart from itself."""
    state_folder: str | None = None
    """In a container: where it keeps its own files, since the home is the image's."""
    only_answers: bool = False
    """As a judge or in another role, with no tools."""
    images: Sequence[Image] = ()
    """Shown with the prompt. Each is also in the work folder, under `image_name`."""


NO_EXTRAS = Extras()


class Program(Protocol):
    executable: str
    """Empty for the user's own program."""
    skills_folder: str
    """Where it looks for skills, relative to the work folder."""
    tools: tuple[str, ...]
    """Under the built-in agent's names where it has the like, so that one check serves every executor."""
    turn_marker: str | None = None
    """Text that it prints once a turn, if it has no limit on turns of its own."""
    shell_test: tuple[str, ...] = ()
    """If it keeps its shell from the key and the network: arguments that succeed where that sandbox works."""
    litter: tuple[str, ...] = ()
    """Folders of the work folder in which it leaves files of its own."""
    counts_whole_conversation: bool = False
    """Whether the tokens that it reports once resumed include those that it reported before."""
    native_binary: str = ""
    """Below `node_modules`, where its command is only a script that needs node."""
    login_file: str = ""
    """Where it keeps a subscription's login, relative to its home."""

    def address(self, prompt: str, skill: Skill | None) -> tuple[str, bool]:
        """The prompt to send, and whether that alone sends the skill's text, with no event to show it."""
        return prompt, False

    def key_variable(self, model: ModelSettings) -> str | None:
        """Where the user's key is, unless `api_key_env` says."""

    def invocation(
        self, model: ModelSettings, environment: Environment, key: str, extras: Extras = NO_EXTRAS
    ) -> Invocation:
        """The same for every arm."""

    def standard_input(self, prompt: str, extras: Extras) -> str:
        return prompt

    def tool_name(self, server: str, tool: str) -> str:
        """What `read` calls a tool of an MCP server."""
        return f"mcp__{server}__{tool}"

    def read(self, output: str) -> Stream:
        """Never raises for a stream that was cut short."""


def model_name(model: ModelSettings) -> str:
    return model.name.partition("/")[2]


def image_name(index: int, image: Image) -> str:
    return f"image-{index + 1}.{image.media_type.partition('/')[2]}"


def with_exit_code(output: str, exit_code: object) -> str:
    """A command's result as the built-in agent words it."""
    return f"{output.rstrip()}\n[exit code {exit_code}]".lstrip("\n") if exit_code else output


def events_in(output: str) -> Iterator[dict[str, Any]]:
    for line in output.split("\n"):
        with suppress(msgspec.DecodeError):
            yield msgspec.json.decode(line, type=dict[str, Any])
