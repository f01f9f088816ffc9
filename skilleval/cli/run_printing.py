"""A run as `skilleval try` shows it: what is said and done as it comes, and then the result."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

import msgspec

from skilleval.analysis.runs import Expectation
from skilleval.evaluation.harness import GradedRun
from skilleval.execution.records import RunRecord, ToolStep
from skilleval.models.chat import Message
from skilleval.project.secrets import redact
from skilleval.project.terminal import say

_MOST_LINES = 12
_LONGEST_LINE = 200


class RunPrinter:
    def __init__(self) -> None:
        self._is_live = False
        self._last_said = ""

    def show(self, message: Message) -> None:
        self._is_live = True
        if message.role == "tool":
            _say(_excerpt(message.text), "  ! " if message.failed else "  < ")
        elif message.text.strip():
            self._last_said = message.text.strip()
            _say(f"user: {message.text}" if message.role == "user" else message.text)
        for call in message.tool_calls:
            _say_call(call.name, call.arguments)

    def finish(self, run: GradedRun, outputs: Path) -> None:
        if record := run.record:
            self._replay(record)
            if record.stop_reason != "answered":
                say(f"  The run was stopped: {record.stop_reason}.")
            for file in record.files:
                say(f"  wrote {outputs / file.path} ({len(file.content):,} bytes)")
            for obstacle in record.obstacles:
                say(f"  Held back: {obstacle.detail}; {obstacle.cure}")
        if run.result.error:
            say(f"  error: {run.result.error.message}")
        for verdict in run.result.expectations:
            say(f"  {_mark(verdict):<8} {verdict.text}")
            if not verdict.passed:
                _say(_excerpt(verdict.evidence), " " * 11)

    def _replay(self, record: RunRecord) -> None:
        """A stored run, or an agent CLI's, was not seen as it came."""
        for event in () if self._is_live else record.timeline:
            if isinstance(event, ToolStep):
                _say_call(event.tool, event.arguments)
                event = Message("tool", event.result, failed=event.failed)
            self.show(event)
        if record.answer.strip() != self._last_said:
            _say(record.answer)


def _mark(verdict: Expectation) -> str:
    return verdict.state if verdict.passed is None else "pass" if verdict.passed else "FAIL"


def _say(text: str, margin: str = "  ") -> None:
    say(textwrap.indent(redact(text.rstrip()), margin))


def _say_call(tool: str, arguments: str) -> None:
    _say(_excerpt(f"{tool} {' '.join(_readable(arguments))}"), "  > ")


def _readable(arguments: str) -> Iterator[str]:
    try:
        values = msgspec.json.decode(arguments, type=dict[str, object])
    except (msgspec.DecodeError, RecursionError):
        yield arguments
        return
    for name, value in values.items():
        text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
        yield text if len(values) == 1 else f"{name}={text}"


def _excerpt(text: str) -> str:
    lines = [line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…" for line in text.splitlines()]
    more = [f"… and {len(lines) - _MOST_LINES} more lines"] if len(lines) > _MOST_LINES else []
    return "\n".join([*lines[:_MOST_LINES], *more])
