"""A run's messages as a person reads them: who said what, and each tool call as plain text."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from skilleval.models.chat import Message, ToolCall

_ASKING_TOOL = "ask_user"
_LOADING_TOOLS = ("load_skill", "skill")
_READING_TOOLS = ("read_file", "read")


class Utterance(Struct, frozen=True):
    """A message, a tool call or a tool's result."""

    kind: Literal["user", "assistant", "call", "result"]
    heading: str
    texts: list[tuple[str, str]]
    """Each under the name of the argument that it is, if it is one."""
    images: list[str] = []
    """Data addresses."""
    failed: bool = False

    @property
    def is_speech(self) -> bool:
        return self.kind in ("user", "assistant")


def utterances(messages: Iterable[Message]) -> Iterator[Utterance]:
    """The system prompt is left out: it would repeat the skill in every run."""
    # Some providers number the calls afresh in every turn.
    tools: dict[str | None, str] = {}
    for message in messages:
        tool = tools.get(message.tool_call_id, "a tool") if message.role == "tool" else None
        texts = [("", message.text)]
        images = [data_address(image.media_type, image.data) for image in message.images]
        if tool == _ASKING_TOOL or message.role == "user":
            yield Utterance("user", "User", texts, images)
        elif tool:
            yield Utterance("result", f"Result of {tool}", texts, images, message.failed)
        elif message.role == "assistant" and (message.text.strip() or images):
            yield Utterance("assistant", "Assistant", texts, images)
        tools.update({call.id: call.name for call in message.tool_calls})
        yield from map(_call, message.tool_calls)


def without_reading_the_skill(messages: Sequence[Message], opened: Sequence[str]) -> Iterator[Message]:
    """Leaves out the calls that do nothing but give the arm away. `opened` are files of the skill."""

    def reads_the_skill(call: ToolCall) -> bool:
        is_of_skill = any(text.endswith(("SKILL.md", *opened)) for _, text in _arguments(call))
        return call.name.lower() in _LOADING_TOOLS or (call.name.lower() in _READING_TOOLS and is_of_skill)

    hidden: dict[str | None, bool] = {}
    for message in messages:
        hidden.update({call.id: reads_the_skill(call) for call in message.tool_calls})
        if not hidden.get(message.tool_call_id):
            kept = tuple(call for call in message.tool_calls if not hidden[call.id])
            yield msgspec.structs.replace(message, tool_calls=kept)


def data_address(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _call(call: ToolCall) -> Utterance:
    if call.name == _ASKING_TOOL:
        return Utterance("assistant", "Assistant", [("", text) for _, text in _arguments(call)])
    return Utterance("call", f"Call to {call.name}", _arguments(call))


def _arguments(call: ToolCall) -> list[tuple[str, str]]:
    try:
        return list(_leaves("", msgspec.json.decode(call.arguments)))
    except (msgspec.DecodeError, RecursionError):
        return [("", call.arguments)]


def _leaves(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and (value or not name):
        for key, inner in value.items():
            yield from _leaves(f"{name}.{key}" if name else key, inner)
    elif isinstance(value, list) and any(isinstance(inner, str | dict) for inner in value):
        for index, inner in enumerate(value):
            yield from _leaves(f"{name}[{index}]", inner)
    else:
        yield name, value if isinstance(value, str) else msgspec.json.encode(value).decode()
