"""Our messages in litellm's shapes."""

from base64 import b64encode
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from msgspec.structs import replace

from skilleval.models.chat import ChatRequest, Message, Part, Text, Tool

# Ours, among a message's provider fields.
CALL_FIELDS, BLOCK_ORDER = "tool_call_fields", "block_order"


def encode_request(request: ChatRequest, is_claude: bool) -> dict[str, Any]:
    tools = [_encode_tool(tool) for tool in request.tools]
    return {"messages": _encode_messages(request.messages, is_claude), "tools": tools or None}


def _encode_tool(tool: Tool) -> dict[str, Any]:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function}


def _encode_messages(messages: tuple[Message, ...], is_claude: bool) -> list[dict[str, Any]]:
    """Claude is told to cache the system prompt for other runs, and the trace so far for the next turn."""
    sent = messages if is_claude else _with_tool_images_moved(messages)
    encoded = [turn for message in sent for turn in _in_original_order(_encode_message(message))]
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
    call_fields = fields.pop(CALL_FIELDS, {})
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


def _in_original_order(encoded: dict[str, Any]) -> list[dict[str, Any]]:
    """Claude refuses thinking that has moved. litellm sorts a turn's blocks, but joins turns as they come."""
    if not (order := encoded.pop(BLOCK_ORDER, None)):
        return [encoded]
    thoughts, calls, text = (
        iter(encoded["thinking_blocks"]),
        iter(encoded["tool_calls"]),
        encoded["content"] or "",
    )
    turns: list[dict[str, Any]] = []
    for kind, length in order:
        if not turns or "tool_calls" in turns[-1] or turns[-1]["content"]:
            turns.append({"role": "assistant", "content": []})
        if kind in ("thinking", "redacted_thinking"):
            turns[-1].setdefault("thinking_blocks", []).append(next(thoughts))
        elif kind == "tool_use":
            turns[-1]["tool_calls"] = [next(calls)]
        elif kind == "text" and length:
            turns[-1]["content"], text = [{"type": "text", "text": text[:length]}], text[length:]
    return turns
