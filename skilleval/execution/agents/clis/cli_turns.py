"""An agent program's side of a conversation: it is started once for each message of the user's."""

from collections.abc import Mapping

from msgspec.structs import replace

from skilleval.execution.agents.clis.agent_cli import Extras, Stream
from skilleval.execution.agents.clis.cli_process import CliProcess
from skilleval.execution.agents.clis.tool_bridge import ToolBridge
from skilleval.execution.answer import answer_of
from skilleval.execution.records import RunRecord, RunSpec
from skilleval.execution.user_side import Dialogue
from skilleval.execution.watching import announce
from skilleval.models.chat import Message, Usage
from skilleval.project.sandbox_settings import Limits
from skilleval.project.templates import render_prompt
from skilleval.scheduling.jobs import Meter
from skilleval.suites.suite import Turn


def hold_turns(
    process: CliProcess, spec: RunSpec, dialogue: Dialogue, bridge: ToolBridge, meter: Meter
) -> tuple[RunRecord, list[str]]:
    """The record, and the names of the skills whose text reached the model."""
    program, left = process.setup.program, spec.environment.limits
    prompt, invoked = program.address(_opening(spec), spec.skill)
    record = RunRecord("", (Message("user", prompt),), usage=Usage(0, 0, 0.0))
    loaded = [spec.skill.name] if spec.skill and invoked else []
    names = {program.tool_name(*known_as): tool.name for known_as, tool in bridge.tools.items()}
    while True:
        with bridge.serving(left.max_seconds) as servers:
            extras = Extras(
                servers, spec.world.system_prompt, spec.has_user, resumes=bool(record.user_messages)
            )
            stream = process.start(prompt, extras, left, meter, lambda: bridge.error)
        loaded += stream.loaded
        record = _with_turn(record, stream, names)
        for message in record.messages[len(record.messages) - len(stream.messages) :]:
            announce(spec, message)
            dialogue.hear(message.text if message.role == "assistant" else "")
        if record.stop_reason != "answered" or (said := dialogue.next_message()) is None:
            break
        left = _less(left, stream)
        if left.max_turns < 1 or left.max_seconds <= 0:
            record = replace(record, stop_reason="max_turns" if left.max_turns < 1 else "max_seconds")
            break
        announce(spec, Message("user", said))
        # The user's own program keeps no conversation, so it is told all of it each time.
        prompt = said if program.executable else _opening(_continued(spec, record, said))
        record = replace(
            record, messages=(*record.messages, Message("user", said)), user_messages=record.user_messages + 1
        )
    return dialogue.noted_in(replace(record, answer=answer_of(record.timeline))), loaded


def _opening(spec: RunSpec) -> str:
    return render_prompt("skilleval.execution", "program.md.j2", spec=spec)


def _continued(spec: RunSpec, record: RunRecord, said: str) -> RunSpec:
    turns = [Turn("user" if each.role == "user" else "assistant", each.text) for each in record.messages[1:]]
    return replace(spec, history=(*spec.history, Turn("user", spec.prompt), *turns), prompt=said)


def _with_turn(record: RunRecord, stream: Stream, names: Mapping[str, str]) -> RunRecord:
    """`names` are the case's own for its tools."""
    turn = f"{record.user_messages}_" if record.user_messages else ""
    messages = [
        replace(
            message,
            tool_calls=tuple(
                replace(c, id=turn + c.id, name=names.get(c.name, c.name)) for c in message.tool_calls
            ),
            tool_call_id=message.tool_call_id and turn + message.tool_call_id,
        )
        for message in stream.messages
    ]
    return replace(
        record,
        messages=(*record.messages, *messages),
        stop_reason=stream.stop_reason or "answered",
        usage=record.usage + stream.usage,
        seconds=record.seconds + stream.seconds,
    )


def _less(left: Limits, stream: Stream) -> Limits:
    turns = 1 + sum(bool(message.tool_calls) for message in stream.messages)
    return replace(left, max_turns=left.max_turns - turns, max_seconds=left.max_seconds - stream.seconds)
