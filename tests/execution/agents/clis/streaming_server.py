"""A scripted server that streams in the three protocols that agent CLIs speak."""

import json
from dataclasses import dataclass, field

from tests.support.server import Request, ScriptedServer, _Handler

INPUT_TOKENS, OUTPUT_TOKENS = 100, 20


@dataclass
class Call:
    name: str
    arguments: dict | str
    """Text for a tool that takes code."""
    namespace: str | None = None


@dataclass
class Refusal:
    status: int
    error: dict
    headers: dict = field(default_factory=dict)


def results_in(request):
    """How many tool results a request carries."""
    text = json.dumps(request.body.get("messages") or request.body.get("input"))
    return sum(map(text.count, ['"type": "tool_result"', '"type": "function_call_output"', '"role": "tool"']))


def _messages_events(reply, number):
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": reply.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
    usage = {"input_tokens": INPUT_TOKENS - 40, "cache_read_input_tokens": 40, "output_tokens": 0}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "m", "content": []}
    stop = {"stop_reason": "tool_use" if isinstance(reply, Call) else "end_turn"}
    return [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def _responses_events(reply, number):
    if isinstance(reply, Call) and isinstance(reply.arguments, str):
        call = {"call_id": f"call_{number}", "name": reply.name, "input": reply.arguments}
        item = {"type": "custom_tool_call", **call}
    elif isinstance(reply, Call):
        call = {"call_id": f"call_{number}", "name": reply.name, "arguments": json.dumps(reply.arguments)}
        item = {
            "type": "function_call",
            **call,
            **({"namespace": reply.namespace} if reply.namespace else {}),
        }
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
    usage = {
        "input_tokens": INPUT_TOKENS,
        "input_tokens_details": {"cached_tokens": 40},
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]


def _chat_events(reply, number):
    delta, finish = {"content": reply}, "stop"
    if isinstance(reply, Call):
        function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        delta, finish = {"tool_calls": [call]}, "tool_calls"
    usage = {
        "prompt_tokens": INPUT_TOKENS,
        "prompt_tokens_details": {"cached_tokens": 40},
        "completion_tokens": OUTPUT_TOKENS,
    }
    return [
        {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage},
    ]


_PROTOCOLS = {
    "/v1/messages": _messages_events,
    "/v1/responses": _responses_events,
    "/v1/chat/completions": _chat_events,
}


class _StreamingHandler(_Handler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path.partition("?")[0], dict(self.headers), body)
        self.server.requests.append(request)
        reply = self.server.script(request)
        if isinstance(reply, int):
            reply = Refusal(reply, {"type": "error", "message": "scripted failure"})
        if isinstance(reply, Refusal):
            error = json.dumps({"type": "error", "error": reply.error})
            self._send(reply.status, "application/json", error, reply.headers)
        else:
            events = _PROTOCOLS[request.path](reply, len(self.server.requests))
            lines = (f"event: {e.get('type', 'message')}\ndata: {json.dumps(e)}\n\n" for e in events)
            self._send(200, "text/event-stream", "".join(lines))

    def _send(self, status, kind, text, more=()):
        self.send_response(status)
        for header in {
            "Content-Type": kind,
            "Content-Length": len(text),
            "Retry-After": 0,
            **dict(more),
        }.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(text.encode())


class StreamingServer(ScriptedServer):
    """Its `script` returns text, a Call, a Refusal, or an HTTP status to fail with."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _StreamingHandler
