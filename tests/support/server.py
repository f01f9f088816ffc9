"""A scripted OpenAI-style server on loopback."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def model(self):
        return self.body.get("model")

    @property
    def messages(self):
        return self.body.get("messages", [])

    def said_by(self, role):
        return "\n".join(str(m.get("content") or "") for m in self.messages if m["role"] == role)

    @property
    def text(self):
        return "\n".join(str(message.get("content") or "") for message in self.messages)

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", [])]


@dataclass
class Raw:
    """A reply given whole. A status of None drops the connection."""

    status: int | None
    body: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)
    seconds_per_byte: float = 0.0


def error(status, message="scripted failure", headers=None):
    return Raw(status, {"error": {"message": message, "type": "error"}}, headers or {})


def completion(content, calls=(), finish="stop", usage=(100, 20)):
    """`calls` are (tool, arguments) pairs; arguments given as a string are sent as they are."""
    message = {"role": "assistant", "content": content}
    if calls:
        message["tool_calls"] = [
            {
                "id": f"call_{number}",
                "type": "function",
                "function": {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)},
            }
            for number, (name, args) in enumerate(calls)
        ]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else finish}
    body = {"id": "scripted", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice]}
    if usage:
        body["usage"] = {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    return Raw(200, body)


def call(tool, **arguments):
    return completion(None, [(tool, arguments)])


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        if len(sent := self.rfile.read(length)) < length:
            # The client was killed as it sent.
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.answer(Request(self.path, headers, json.loads(sent)))
        if reply.status is None:
            self.close_connection = True
            return
        content = json.dumps(reply.body).encode()
        self.send_response(reply.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(content), **reply.headers}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        for piece in [bytes([byte]) for byte in content] if reply.seconds_per_byte else [content]:
            self.wfile.write(piece)
            time.sleep(reply.seconds_per_byte)

    def log_message(self, *_):
        pass


class ScriptedServer(ThreadingHTTPServer):
    """Set `script` to a function from a Request to text, a dict (sent as JSON text) or a Raw."""

    request_queue_size = 256

    def __init__(self, script=lambda request: "Hello."):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests = []
        self.in_flight = self.most_in_flight = 0
        self._lock = threading.Lock()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.server_port}/v1"

    def model_settings(self, **changes):
        """An entry for `model_settings` that points an `openai/...` model here."""
        prices = {"input_usd_per_mtok": 1.0, "output_usd_per_mtok": 2.0}
        return {"api_base": self.url, "api_key_env": "SCRIPTED_KEY", **prices, **changes}

    def take(self):
        """The requests since the last take."""
        with self._lock:
            taken, self.requests = self.requests, []
        return taken

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            reply = self.script(request)
        finally:
            with self._lock:
                self.in_flight -= 1
        if isinstance(reply, Raw):
            return reply
        return completion(reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False))

    def handle_error(self, request, client_address):
        import sys

        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
