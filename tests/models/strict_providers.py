"""Each wire format's replies, and scripts that refuse a request as that provider's reference says it does.

Each script first has the model read two files, and then answers "Alpha.".
"""

import json
from base64 import b64encode

from tests.support.server import Raw, completion

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(64))
ENCODED = b64encode(PNG).decode()
PATHS = ({"path": "a.txt"}, {"path": "b.png"})


class RuleBrokenError(Exception):
    pass


def require(condition, rule):
    if not condition:
        raise RuleBrokenError(rule)


def strict(script):
    def answer(request):
        try:
            return script(request)
        except RuleBrokenError as broken:
            return openai_error(400, None, str(broken))

    return answer


def openai_error(status, code, message):
    problem = {"message": message, "type": "invalid_request_error", "param": None, "code": code}
    return Raw(status, {"error": problem})


def claude(*blocks, stop="end_turn", **usage):
    usage = {"input_tokens": 10, "output_tokens": 50, **usage}
    envelope = {"id": "msg_1", "type": "message", "role": "assistant", "model": "served-1"}
    return Raw(200, {**envelope, "content": list(blocks), "stop_reason": stop, "usage": usage})


def claude_error(status, kind, message):
    return Raw(status, {"type": "error", "error": {"type": kind, "message": message}})


@strict
def messages_api(request):
    body, turns = request.body, request.messages
    turn = [
        {"type": "thinking", "thinking": "First a.", "signature": "YQ=="},
        {"type": "text", "text": "Reading a."},
        {"type": "tool_use", "id": "toolu_a", "name": "read_file", "input": PATHS[0]},
        {"type": "redacted_thinking", "data": "aGlkZGVu"},
        {"type": "thinking", "thinking": "Then b.", "signature": "Yg=="},
        {"type": "tool_use", "id": "toolu_b", "name": "read_file", "input": PATHS[1]},
    ]
    require(body["thinking"]["budget_tokens"] < body["max_tokens"] <= 64_000, "thinking must leave room")
    require(
        [each["role"] for each in turns] == ["user", "assistant", "user"][: len(turns)], "roles alternate"
    )
    require(json.dumps(body).count('"cache_control"') <= 4, "at most 4 cache marks")
    if len(turns) == 1:
        return claude(*turn, stop="tool_use")
    require(turns[1]["content"] == turn, "thinking blocks cannot be modified or moved")
    first, second = turns[2]["content"]
    require([first["tool_use_id"], second["tool_use_id"]] == ["toolu_a", "toolu_b"], "a result for each use")
    source = {"type": "base64", "media_type": "image/png", "data": ENCODED}
    require([block.get("source") for block in second["content"]] == [source], "the image, and no empty text")
    return claude({"type": "text", "text": "Alpha."})


def _chat_api(request, **reasoning):
    turns = request.messages
    calls = completion(None, [("read_file", path) for path in PATHS])
    calls.body["choices"][0]["message"] |= reasoning
    if len(turns) == 2:
        return calls
    known = {"role", "content", "tool_calls", "tool_call_id", *reasoning}
    require(all(each.keys() <= known for each in turns), "unknown property of a message")
    require([each.get("tool_call_id") for each in turns[3:5]] == ["call_0", "call_1"], "results follow calls")
    require(all(isinstance(each["content"], str) for each in turns[3:5]), "images only in user messages")
    require(turns[5]["content"][-1]["image_url"]["url"] == f"data:image/png;base64,{ENCODED}", "the image")
    require(all(turns[2].get(name) == value for name, value in reasoning.items()), "reasoning must come back")
    return Raw(200, completion("Alpha.").body | {"model": "served-1"})


@strict
def chat_api(request):
    require("max_tokens" not in request.body, "a reasoning model takes max_completion_tokens")
    return _chat_api(request)


@strict
def openrouter_api(request):
    return _chat_api(
        request, reasoning_details=[{"type": "reasoning.encrypted", "data": "c2ln", "id": "call_0"}]
    )


def responses(*items, **changes):
    usage = {"input_tokens": 10, "output_tokens": 20, "total_tokens": 30}
    envelope = {"id": "resp_1", "object": "response", "created_at": 1, "model": "served-1", "tools": []}
    return Raw(200, {**envelope, "status": "completed", "output": list(items), "usage": usage, **changes})


def said(part):
    part = {"type": "output_text", "text": part, "annotations": []} if isinstance(part, str) else part
    return {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]}


@strict
def responses_api(request):
    require(request.path.endswith("/responses"), "this model takes tools with reasoning only in Responses")
    require(
        not {"messages", "max_tokens", "max_completion_tokens"} & request.body.keys(), "unknown parameter"
    )
    require(request.body["tools"][0]["name"] == "read_file", "a tool's name is at its top")
    items = [item for item in request.body["input"] if item.get("role") != "system"]
    if len(items) == 1:
        reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2ln"}
        call = {"type": "function_call", "name": "read_file"}
        calls = [
            call | {"id": f"fc_{name}", "call_id": f"call_{name}", "arguments": json.dumps(path)}
            for name, path in zip(("Xa7", "Yb8"), PATHS, strict=True)
        ]
        return responses(reasoning, *calls)
    kinds = ["reasoning", *["function_call"] * 2, *["function_call_output"] * 2, "message"]
    require([item["type"] for item in items[1:]] == kinds, "a call needs its reasoning item and its output")
    require(items[1]["encrypted_content"] == "c2ln", "reasoning cannot be modified")
    require([item["call_id"] for item in items[2:6]] == ["call_Xa7", "call_Yb8"] * 2, "no such call")
    image = items[6]["content"][-1]
    require(
        (image["type"], image["image_url"]) == ("input_image", f"data:image/png;base64,{ENCODED}"), "image"
    )
    return responses(said("Alpha."))


def gemini(*parts, finish="STOP", **usage):
    candidate = {"content": {"role": "model", "parts": list(parts)}, "finishReason": finish}
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 20, "totalTokenCount": 30, **usage}
    return Raw(200, {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "served-1"})


def gemini_error(code, status, message, *details):
    return Raw(
        code, {"error": {"code": code, "message": message, "status": status, "details": list(details)}}
    )


@strict
def gemini_api(request):
    turns = request.body["contents"]
    require({each["role"] for each in turns} <= {"user", "model"}, "a role is user or model")
    if len(turns) == 1:
        first, second = ({"functionCall": {"name": "read_file", "args": path}} for path in PATHS)
        return gemini(first | {"thoughtSignature": "c2lnbmVk"}, second)
    require(turns[1]["parts"][0].get("thoughtSignature") == "c2lnbmVk", "the first call needs its signature")
    require(sum("function_response" in part for part in turns[2]["parts"]) == 2, "a response for each call")
    require(turns[-1]["parts"][-1]["inline_data"] == {"mime_type": "image/png", "data": ENCODED}, "the image")
    return gemini({"text": "Alpha."})


def ollama_api(trained_context=8192, capabilities=("completion", "tools", "vision")):
    @strict
    def answer(request):
        if request.path.endswith("/api/show"):
            facts = {"general.architecture": "llama", "llama.context_length": trained_context}
            return Raw(200, {"model_info": facts, "capabilities": capabilities})
        if request.body.get("tools") and "tools" not in capabilities:
            return Raw(400, {"error": "registry.ollama.ai/library/small:latest does not support tools"})
        turns, message = request.messages, {"role": "assistant", "content": "Alpha."}
        require(request.body["stream"] is False, "it streams unless told not to")
        require(all(isinstance(each.get("content", ""), str) for each in turns), "content is a string")
        if len(turns) == 2:
            calls = [{"function": {"name": "read_file", "arguments": path}} for path in PATHS]
            message |= {"content": "", "tool_calls": calls}
        else:
            sent = tuple(call["function"]["arguments"] for call in turns[2]["tool_calls"])
            require(sent == PATHS, "arguments are objects")
            require(turns[-1]["images"] == [ENCODED], "an image is bare base64")
        counts = {"prompt_eval_count": 9, "eval_count": 3}
        return Raw(
            200, {"model": "served-1", "message": message, "done": True, "done_reason": "stop", **counts}
        )

    return answer
