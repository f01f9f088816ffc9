"""A provider's reply as our message and its ending."""

import json
import re
from contextlib import suppress
from typing import Any

from skilleval.models.calling import Exchange
from skilleval.models.chat import Finish, Message, ToolCall
from skilleval.models.litellm_messages import BLOCK_ORDER, CALL_FIELDS
from skilleval.models.think_tags import without_reasoning

# Signed reasoning. A provider refuses the next turn, or forgets its plan, unless these go back unchanged.
_REASONING_FIELDS = (
    "thinking_blocks",
    "reasoning_items",
    "reasoning_content",
    "reasoning_details",
    "provider_specific_fields",
)
# litellm turns each of these into "stop" or "content_filter", but the provider broke off by its own fault.
_BROKEN_ENDINGS = re.compile(
    r"(?:network_)?error|insufficient_system_resource|abort(?:ed)?|other|malformed_\w+|unexpected_tool_call"
    r"|missing_thought_signature",
    re.IGNORECASE,
)
_ESCAPED_SURROGATE = re.compile(r"\\ud[89a-f]", re.IGNORECASE)


def mend_silence(exchange: Exchange) -> Exchange:
    """litellm raises for a Responses reply that is complete and holds no message."""
    body = exchange.body
    if not (exchange.error and body.get("object") == "response" and body.get("status") == "completed"):
        return exchange
    if any(item.get("type") != "reasoning" for item in body.get("output") or ()):
        return exchange
    used = body.get("usage") or {}
    usage = {
        "prompt_tokens": used.get("input_tokens"),
        "completion_tokens": used.get("output_tokens", 0),
        "prompt_tokens_details": used.get("input_tokens_details") or {},
    }
    return Exchange({"choices": [{"message": {}}], "usage": usage}, None, body)


def broken_ending(choice: dict[str, Any], body: dict[str, Any]) -> str | None:
    """The provider's word for having broken off in mid-reply, if it did."""
    sent: dict[str, Any] = next(iter(body.get("choices") or ()), {})
    endings = (
        choice.get("provider_specific_fields", {}).get("native_finish_reason"),
        sent.get("finish_reason"),
    )
    ending = next((each for each in endings if each and _BROKEN_ENDINGS.fullmatch(each)), None)
    return f"{ending}: {sent['error']}" if ending and sent.get("error") else ending


def read_choice(choice: dict[str, Any], body: dict[str, Any]) -> tuple[Message, Finish]:
    reply = _encodable(choice["message"])
    reply |= {"refusal": reply.get("refusal") or _refusal_in_responses(body)}
    calls, text = reply.get("tool_calls") or [], reply.get("content") or ""
    if not reply.get("thinking_blocks"):
        text = without_reasoning(text.lstrip() if reply.get("reasoning_content") else text)
    fields = _provider_fields(reply, calls, body)
    message = Message(
        "assistant", text or reply["refusal"], tuple(map(_read_call, calls)), provider_fields=fields
    )
    if reply["refusal"] or choice.get("finish_reason") == "content_filter":
        return message, "refusal"
    return message, "length" if choice.get("finish_reason") == "length" else "stop"


def _encodable(value: Any) -> Any:
    """With each lone surrogate replaced. JSON can hold one, and UTF-8 cannot."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    return json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _read_call(call: dict[str, Any]) -> ToolCall:
    arguments = call["function"].get("arguments") or "{}"
    if _ESCAPED_SURROGATE.search(arguments):
        with suppress(ValueError):
            if (mended := _encodable(written := json.loads(arguments))) != written:
                arguments = json.dumps(mended, ensure_ascii=False)
    return ToolCall(call["id"], call["function"].get("name") or "", arguments)


def _refusal_in_responses(body: dict[str, Any]) -> str:
    items = body.get("output") or () if body.get("object") == "response" else ()
    parts = [part for item in items for part in item.get("content") or () if part.get("type") == "refusal"]
    return " ".join(_encodable(part.get("refusal")) or "Refused." for part in parts)


def _provider_fields(
    reply: dict[str, Any], calls: list[dict[str, Any]], body: dict[str, Any]
) -> dict[str, Any]:
    specific = {name: value for name, value in (reply.get("provider_specific_fields") or {}).items() if value}
    # OpenRouter wants these back where it put them, and litellm nests them.
    details = specific.pop("reasoning_details", None) or reply.get("reasoning_details")
    if details and "reasoning" in specific:
        del specific["reasoning"]
    kept = reply | {"provider_specific_fields": specific, "reasoning_details": details}
    fields = {name: kept[name] for name in _REASONING_FIELDS if kept.get(name)}
    extras = {
        call["id"]: {name: call[name] for name in call.keys() - {"id", "type", "function", "index"}}
        for call in calls
    }
    if any(extras.values()):
        fields[CALL_FIELDS] = extras
    if reply.get("thinking_blocks") and calls and body.get("type") == "message":
        fields[BLOCK_ORDER] = [[block["type"], len(block.get("text", ""))] for block in body["content"]]
    return fields
