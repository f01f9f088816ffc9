"""The built-in agent: a tool loop over any chat model, or one turn for a model with no tools."""

import time
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from skilleval.execution.obstacles import NO_TOOLS
from skilleval.execution.records import Environment, RunRecord, RunSpec, StopReason
from skilleval.execution.sandbox.backend_choice import sandbox_name, surroundings
from skilleval.execution.sandbox.workbench import Workbench
from skilleval.execution.staging import (
    SKILL_FOLDER,
    WORK_FOLDER,
    fingerprints,
    instructions,
    located_body,
    staged_files,
)
from skilleval.execution.tools.built_in import TOOLS, Toolbox
from skilleval.models.chat import ChatReply, ChatRequest, Message, Usage
from skilleval.models.providers import model_for
from skilleval.project.model_settings import ModelSettings
from skilleval.project.templates import render_prompt
from skilleval.scheduling.jobs import JobError, Meter

# Each is in the key of every run of its kind. Raise one when its prompts or tools change.
ONE_TURN_VERSION = "one-turn/1"
TOOL_LOOP_VERSION = "agent/1"

_STOP_REASONS: dict[str, StopReason] = {"stop": "answered", "length": "max_tokens", "refusal": "refusal"}


class BuiltInAgent:
    def version(self, model: ModelSettings) -> str:
        return TOOL_LOOP_VERSION if model.tools else ONE_TURN_VERSION

    def tools(self, model: ModelSettings, environment: Environment) -> tuple[str, ...]:
        if not model.tools:
            return ()
        return tuple(name for name in TOOLS if name != "bash" or sandbox_name(environment))

    def visible(self, spec: RunSpec) -> dict[str, Any]:
        skill, environment = spec.skill, spec.environment
        seen: dict[str, Any] = {"skill": located_body(skill) if skill else None}
        if spec.tools:
            seen["skill_files"] = fingerprints(skill.files) if skill else None
            seen |= {"replies": spec.replies, "limits": environment.limits.in_key}
        if "bash" in spec.tools:
            seen |= {"setup": spec.setup, **surroundings(environment)}
        return seen

    def run(self, spec: RunSpec, meter: Meter) -> RunRecord:
        conversation = _Conversation(spec, meter, opening_messages(spec))
        if not spec.tools:
            stop_reason = _STOP_REASONS[conversation.ask().finish]
            return replace(conversation.record(stop_reason), obstacles=(NO_TOOLS,))
        skill_files = staged_files(spec.skill) if spec.skill else []
        with Workbench(spec.files, skill_files, spec.environment) as bench:
            toolbox = Toolbox(spec, bench)
            toolbox.prepare()
            record = conversation.record(conversation.work(toolbox))
            return bench.with_changes(replace(record, opened=toolbox.opened, obstacles=toolbox.obstacles))


def opening_messages(spec: RunSpec) -> list[Message]:
    system = render_prompt(
        "skilleval.execution",
        "system.md.j2",
        tools=spec.tools,
        work_folder=WORK_FOLDER,
        instructions=instructions(spec.skill, spec.prompt) if spec.skill else None,
        skill_folder=SKILL_FOLDER if spec.skill and spec.skill.files else None,
    )
    files = sorted(spec.files, key=lambda file: file.path)
    request = render_prompt(
        "skilleval.execution", "request.md.j2", prompt=spec.prompt, files=files, tools=spec.tools
    )
    history = [Message(turn.role, turn.content) for turn in spec.history]
    return [Message("system", system), *history, Message("user", request)]


@dataclass
class _Conversation:
    spec: RunSpec
    meter: Meter
    messages: list[Message]
    replies: list[ChatReply] = field(default_factory=list)
    seconds: float = 0.0

    def ask(self) -> ChatReply:
        request = ChatRequest(tuple(self.messages), tuple(TOOLS[name] for name in self.spec.tools))
        reply = model_for(self.spec.model).complete(request, self.meter)
        self.replies.append(reply)
        self.messages.append(reply.message)
        self.seconds += reply.seconds
        return reply

    def work(self, toolbox: Toolbox) -> StopReason:
        for _ in range(self.spec.environment.limits.max_turns):
            try:
                reply = self.ask()
            except JobError as error:
                if error.kind == "context" and self.replies:
                    return "context"
                raise
            if reply.finish != "stop" or not reply.message.tool_calls:
                return _STOP_REASONS[reply.finish]
            if limit_reached := self._use_tools(reply.message, toolbox):
                return limit_reached
        return "max_turns"

    def _use_tools(self, message: Message, toolbox: Toolbox) -> StopReason | None:
        allowed = self.spec.environment.limits.max_seconds
        for call in message.tool_calls:
            if self.seconds >= allowed:
                break
            started = time.monotonic()
            self.messages.append(toolbox.use(call, allowed - self.seconds))
            self.seconds += time.monotonic() - started
            if toolbox.bench.is_overfull():
                return "max_bytes"
        return "max_seconds" if self.seconds >= allowed else None

    def record(self, stop_reason: StopReason) -> RunRecord:
        said = [reply.message.content for reply in self.replies if reply.message.content.strip()]
        return RunRecord(
            answer=said[-1] if said else "",
            messages=tuple(self.messages),
            stop_reason=stop_reason,
            usage=sum((reply.usage for reply in self.replies), Usage(0, 0, 0.0)),
            seconds=self.seconds,
            skill_loaded=True if self.spec.skill else None,
            sampling=self.replies[-1].sampling,
        )
