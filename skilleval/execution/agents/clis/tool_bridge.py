"""A case's tools, served to an agent CLI over MCP.

The CLI starts only a relay to named pipes. Mocks and servers run in the case's sandbox, away from its key.
"""

import os
import re
import select
import threading
from base64 import b64encode
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from skilleval.execution.records import Obstacle
from skilleval.execution.tools.toolbox import Toolbox
from skilleval.models.chat import Tool, ToolCall

PIPES_FOLDER = "/opt/skilleval/pipes"
_PROTOCOL = "2025-06-18"
# A CLI may start a server again, for a subagent. Each start claims a pair of pipes of its own.
_PAIRS = 8
_RELAY = f"""for pair in {" ".join(map(str, range(_PAIRS)))}; do
    (set -C; : >"$1/$pair.taken") 2>/dev/null || continue
    cat <"$1/$pair.out" & cat >"$1/$pair.in"; kill $!; exit
done"""
_POLL_SECONDS = 0.05


def split_name(tool: Tool) -> tuple[str, str]:
    """The server and the name that a CLI knows a tool by. One with a plain name is of the server `case`."""
    found = re.fullmatch(r"mcp__([\w-]+?)__(.+)", tool.name)
    return (found[1], found[2]) if found else ("case", tool.name)


class ToolBridge:
    def __init__(self, toolbox: Toolbox, folder: Path) -> None:
        """`folder` is mounted at PIPES_FOLDER."""
        self._toolbox, self._folder, self._starts = toolbox, folder, 0
        self.tools = {split_name(tool): tool for tool in toolbox.tools}
        self.obstacles: list[Obstacle] = []
        self.error: Exception | None = None

    @contextmanager
    def serving(self, seconds: float) -> Iterator[dict[str, list[str]]]:
        """The command of each server, for one start of the CLI. A tool's JobError is raised at the end."""
        self._starts, self._seconds, self._over = self._starts + 1, seconds, threading.Event()
        names = {server: f"{self._starts}-{server}" for server, _ in self.tools}
        with ExitStack() as stack:
            ends = dict(pair for server, name in names.items() for pair in self._open(server, name, stack))
            thread = threading.Thread(target=self._serve, args=(ends,), daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(self._over.set)
            yield {
                server: ["/bin/sh", "-c", _RELAY, "sh", f"{PIPES_FOLDER}/{name}"]
                for server, name in names.items()
            }
        if self.error:
            raise self.error

    def _open(self, server: str, name: str, stack: ExitStack) -> Iterator[tuple[int, tuple[str, int]]]:
        # A container's user is not ours. The folder that holds all this is ours alone.
        (folder := self._folder / name).mkdir()
        folder.chmod(0o777)
        for pair in range(_PAIRS):
            ends = []
            for path in (folder / f"{pair}.in", folder / f"{pair}.out"):
                os.mkfifo(path)
                path.chmod(0o666)
                # For reading and writing, so that it neither waits for the relay nor ends with it.
                ends.append(os.open(path, os.O_RDWR | os.O_NONBLOCK))
                stack.callback(os.close, ends[-1])
            yield ends[0], (server, ends[1])

    def _serve(self, ends: dict[int, tuple[str, int]]) -> None:
        received, unsent = dict.fromkeys(ends, b""), {out: b"" for _, out in ends.values()}
        waiting = select.poll()
        for end in ends:
            waiting.register(end, select.POLLIN)
        try:
            while ends and not self._over.is_set():
                for end, _ in waiting.poll(1 if any(unsent.values()) else _POLL_SECONDS * 1000):
                    *lines, received[end] = (received[end] + os.read(end, 1 << 16)).split(b"\n")
                    server, out = ends[end]
                    unsent[out] += b"".join(self._reply(server, line) for line in lines)
                for out in filter(unsent.get, unsent):
                    with suppress(BlockingIOError):
                        unsent[out] = unsent[out][os.write(out, unsent[out]) :]
        except Exception as error:
            self.error = error

    def _reply(self, server: str, line: bytes) -> bytes:
        try:
            request = msgspec.json.decode(line, type=dict[str, Any])
        except msgspec.DecodeError:
            return b""
        if "id" not in request:
            return b""
        result = self._result(server, request.get("method"), request.get("params") or {})
        reply = (
            {"error": {"code": -32601, "message": "Not offered"}} if result is None else {"result": result}
        )
        return msgspec.json.encode({"jsonrpc": "2.0", "id": request["id"], **reply}) + b"\n"

    def _result(self, server: str, method: object, given: dict[str, Any]) -> dict[str, Any] | None:
        own = {name: tool for (of, name), tool in self.tools.items() if of == server}
        if method == "initialize":
            about = {
                "serverInfo": {"name": server, "version": "1"},
                "instructions": "\n".join(self._toolbox.guidance),
            }
            return {"protocolVersion": _PROTOCOL, "capabilities": {"tools": {}}, **about}
        if method == "tools/list":
            return {
                "tools": [
                    {"name": name, "description": tool.description, "inputSchema": tool.parameters}
                    for name, tool in own.items()
                ]
            }
        if method == "tools/call" and (tool := own.get(given.get("name", ""))):
            return self._call(tool, given.get("arguments") or {})
        return {} if method == "ping" else None

    def _call(self, tool: Tool, arguments: object) -> dict[str, Any]:
        result = self._toolbox.use(
            ToolCall("", tool.name, msgspec.json.encode(arguments).decode()), self._seconds
        )
        self.obstacles += result.obstacles
        images = [
            {"type": "image", "mimeType": image.media_type, "data": b64encode(image.data).decode()}
            for image in result.images
        ]
        return {"content": [{"type": "text", "text": result.text}, *images], "isError": result.failed}
