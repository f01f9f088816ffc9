"""A case's `mcp_servers`: real servers in the run's sandbox. Importing this loads the MCP SDK."""

import base64
import re
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from subprocess import Popen
from typing import Any, TypeVar

import anyio
import msgspec
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError
from mcp.shared.message import SessionMessage

from skilleval.documents.contents import Unreadable
from skilleval.execution.records import RunSpec
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.execution.staging import locate_tool_files
from skilleval.execution.tools.file_views import picture_of
from skilleval.execution.tools.mocks import last_words, seconds_for_a_call
from skilleval.execution.tools.source import Action, Arguments, ToolError, ToolResult, shortened
from skilleval.models.chat import Tool
from skilleval.project.files import File
from skilleval.scheduling.jobs import JobError
from skilleval.suites.world import McpServer

T = TypeVar("T")
_LONGEST_START_SECONDS = 60.0
_LONGEST_MESSAGE_BYTES = 32_000_000
_MOST_PAGES = 100


class McpTools:
    """One server, from `actions` until `stack` is closed."""

    def __init__(self, server: McpServer, spec: RunSpec, bench: Workbench, stack: ExitStack) -> None:
        self._server, self._spec, self._bench, self._stack = server, spec, bench, stack
        self._errors = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._portal = stack.enter_context(start_blocking_portal())

    def actions(self) -> Sequence[Action]:
        server, seconds = self._server, min(_LONGEST_START_SECONDS, seconds_for_a_call(self._spec))
        argv = [locate_tool_files(word, server.files) for word in server.command]
        variables = {name: locate_tool_files(value, server.files) for name, value in server.variables.items()}
        try:
            process = self._bench.start(argv, variables, errors=self._errors)
            # A probe for a later handshake would wait in vain on a small server that ignores it.
            client = Client(_pipes(process), mode="legacy", read_timeout_seconds=seconds, cache=None)
            connection = self._portal.wrap_async_context_manager(client)
            self._client = connection.__enter__()
            # Not `enter_context`: an error of the run's would come back out wrapped in a group.
            self._stack.callback(connection.__exit__, None, None, None)
            listed = self._within(seconds, self._list_tools)
        except JobError:
            raise
        except Exception as error:
            raise self._broken("did not start", error, seconds) from error
        return [self._action(tool) for tool in listed]

    def _action(self, tool: types.Tool) -> Action:
        name = re.sub(r"[^A-Za-z0-9_-]", "_", f"mcp__{self._server.name}__{tool.name}")
        shown = Tool(name, tool.description or "", {"properties": {}, **tool.input_schema})
        return Action(shown, partial(self._call, tool.name), "serves", self._client.instructions or "")

    async def _list_tools(self) -> list[types.Tool]:
        tools, cursor = [], None
        for _ in range(_MOST_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                break
        return tools

    def _call(self, name: str, given: Arguments, _: float) -> ToolResult:
        seconds = seconds_for_a_call(self._spec)
        try:
            result = self._within(seconds, partial(self._client.call_tool, name, given, seconds))
        except Exception as error:
            if isinstance(error, MCPError) and not isinstance(
                error, RequestTimeoutError | ConnectionClosedError
            ):
                raise ToolError(error.message) from error
            raise self._broken(f'failed in "{name}"', error, seconds) from error
        parts = [self._part(block) for block in result.content]
        text = "\n".join(part.text for part in parts)
        if not parts and result.structured_content is not None:
            text = msgspec.json.encode(result.structured_content).decode()
        return ToolResult(
            shortened(text, self._spec.environment.limits.max_tool_output_chars) or "(no output)",
            failed=result.is_error,
            images=tuple(image for part in parts for image in part.images),
            obstacles=tuple(obstacle for part in parts for obstacle in part.obstacles),
        )

    def _part(self, block: types.ContentBlock) -> ToolResult:
        if isinstance(block, types.ImageContent):
            with suppress(Unreadable, ValueError):
                return picture_of(File("result.png", base64.b64decode(block.data)), 1, self._spec.model)
        content = getattr(block, "resource", block)
        address = f" {content.uri}" if hasattr(content, "uri") else ""
        return ToolResult(getattr(content, "text", f"[{block.type}{address}, not shown]"))

    def _within(self, seconds: float, request: Callable[[], Awaitable[T]]) -> T:
        async def limited() -> T:
            with anyio.fail_after(seconds):
                return await request()

        return self._portal.call(limited)

    def _broken(self, when: str, error: BaseException, seconds: float) -> JobError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        self._errors.seek(max(0, self._errors.seek(0, 2) - 2000))
        said = last_words(self._errors.read(2000).decode(errors="replace"))
        cause = "it ended" if isinstance(error, ConnectionClosedError) else last_words(str(error))
        cause = (
            f"no answer in {seconds:g} s" if isinstance(error, TimeoutError | RequestTimeoutError) else cause
        )
        message = f'the MCP server "{self._server.name}" {when}: {cause}'
        return JobError("rejected", f"{message}; it said: {said}" if said else message)


@asynccontextmanager
async def _pipes(process: Popen[bytes]) -> AsyncIterator[Any]:
    """The SDK's own stdio transport would start the server itself, beyond the sandbox's limits and Ctrl-C."""
    assert process.stdin and process.stdout
    stdin, read_line = process.stdin, partial(process.stdout.readline, _LONGEST_MESSAGE_BYTES)
    received, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()

    def write_line(line: str) -> None:
        # If the server has ended, its output ends too, and that is what is reported.
        with suppress(OSError, ValueError):
            stdin.write(f"{line}\n".encode())
            stdin.flush()

    async def read() -> None:
        with received, suppress(anyio.BrokenResourceError, OSError, ValueError):
            while line := await anyio.to_thread.run_sync(read_line, abandon_on_cancel=True):
                # Servers log to standard output, although they should not.
                with suppress(ValueError):
                    message = types.jsonrpc_message_adapter.validate_json(line, by_name=False)
                    await received.send(SessionMessage(message))

    async def write() -> None:
        async for sent in to_send:
            line = sent.message.model_dump_json(by_alias=True, exclude_unset=True)
            await anyio.to_thread.run_sync(write_line, line, abandon_on_cancel=True)

    with incoming, outgoing, to_send:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(read)
            tasks.start_soon(write)
            try:
                yield incoming, outgoing
            finally:
                tasks.cancel_scope.cancel()
