"""Our messages in litellm's shapes, and back."""

from base64 import b64encode
from collections.abc import Iterator
from itertools import groupby
from typing import Any, Literal

from msgspec.structs import replace

from skilleval.models.chat import Message, Part, Text, Tool, ToolCall

# Signed reasoning. A provider refuses the next turn, or forgets its plan, unless these go back unchanged.
_REASONING_FIELDS = ("thinking_blocks", "reasoning_items", "reasoning_content", "provider_specific_fields")
_CALL_FIELDS = "tool_call_fields"


def encode_tool(tool: Tool) -> dict[str, Any]:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function}


def encode_messages(messages: tuple[Message, ...], is_claude: bool) -> list[dict[str, Any]]:
    """Claude is told to cache the system prompt for other runs, and the trace so far for the next turn."""
    encoded = list(map(_encode_message, messages if is_claude else _with_tool_images_moved(messages)))
    if is_claude:
        for place, role in ((0, "system"), (-1, "tool")):
            if encoded[place]["role"] == role:
                encoded[place]["cache_control"] = {"type": "ephemeral"}
    return encoded


def _with_tool_images_moved(messages: tuple[Message, ...]) -> Iterator[Message]:
    """Most APIs take only text from a tool, and nothing between a turn's results, so images follow."""
    for are_results, group in groupby(messages, lambda message: message.role == "tool"):
        shown: list[Part] = []
        for message in group:
            if are_results and message.images:
                shown += [Text(f"Returned by tool call {message.tool_call_id}:"), *message.images]
                yield replace(message, content=message.text or "The image follows.")
            else:
                yield message
        if shown:
            yield Message("user", tuple(shown))


def _encode_part(part: Part) -> dict[str, Any]:
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}
    url = f"data:{part.media_type};base64,{b64encode(part.data).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


def _encode_message(message: Message) -> dict[str, Any]:
    fields = dict(message.provider_fields)
    call_fields = fields.pop(_CALL_FIELDS, {})
    parts = [part for part in message.parts if part != Text("")]
    content = list(map(_encode_part, parts)) if message.images else message.text
    encoded: dict[str, Any] = {"role": message.role, "content": content, **fields}
    if message.tool_call_id is not None:
        encoded["tool_call_id"] = message.tool_call_id
    if message.tool_calls:
        encoded["content"] = content or None
        encoded["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
                **call_fields.get(call.id, {}),
            }
            for call in message.tool_calls
        ]
    return encoded


def decode_choice(choice: dict[str, Any]) -> tuple[Message, Literal["stop", "length", "refusal"]]:
    reply = choice["message"]
    calls = reply.get("tool_calls") or []
    refusal = reply.get("refusal")
    message = Message(
        "assistant",
        reply.get("content") or refusal or "",
        tuple(
            ToolCall(
                call["id"], call["function"].get("name") or "", call["function"].get("arguments") or "{}"
            )
            for call in calls
        ),
        provider_fields=_provider_fields(reply, calls),
    )
    if refusal or choice.get("finish_reason") == "content_filter":
        return message, "refusal"
    return message, "length" if choice.get("finish_reason") == "length" else "stop"


def _provider_fields(reply: dict[str, Any], calls: list[dict[str, Any]]) -> dict[str, Any]:
    specific = {name: value for name, value in (reply.get("provider_specific_fields") or {}).items() if value}
    kept = reply | {"provider_specific_fields": specific}
    fields = {name: kept[name] for name in _REASONING_FIELDS if kept.get(name)}
    extras = {
        call["id"]: {name: call[name] for name in call.keys() - {"id", "type", "function", "index"}}
        for call in calls
    }
    if any(extras.values()):
        fields[_CALL_FIELDS] = extras
    return fields
