"""The built-in agent's loop: ask the model, use its tools, and let the user speak when its turn ends."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from skilleval.execution.answer import answer_of
from skilleval.execution.records import RunRecord, RunSpec, StopReason
from skilleval.execution.step_journal import StepJournal, TakenStep
from skilleval.execution.tools.source import Effect, ToolResult
from skilleval.execution.tools.toolbox import Toolbox
from skilleval.execution.user_side import Dialogue
from skilleval.execution.watching import announce
from skilleval.models.chat import ChatReply, ChatRequest, Message, Text, ToolCall, Usage
from skilleval.models.providers import model_for
from skilleval.scheduling.jobs import JobError, Meter

_STOP_REASONS: dict[str, StopReason] = {"length": "max_tokens", "refusal": "refusal"}


@dataclass
class Conversation:
    spec: RunSpec
    meter: Meter
    dialogue: Dialogue
    journal: StepJournal | None = None
    """None for a model with no tools."""
    messages: list[Message] = field(default_factory=list)
    replies: list[ChatReply] = field(default_factory=list)
    results: list[ToolResult] = field(default_factory=list)
    seconds: float = 0.0
    user_messages: int = 0

    @property
    def seconds_left(self) -> float:
        return self.spec.environment.limits.max_seconds - self.seconds

    def take(self, name: str, effect: Effect, step: Callable[[], ToolResult]) -> TakenStep:
        assert self.journal
        taken = self.journal.take(name, effect, step)
        self.results.append(taken.result)
        self.seconds += 0.0 if effect in ("prepares", "asks") else taken.seconds
        return taken

    def hold(self, opening: list[Message], toolbox: Toolbox) -> RunRecord:
        self.messages += opening
        while not (stop_reason := self._turn(toolbox)):
            pass
        record = RunRecord(
            answer="",
            messages=tuple(self.messages),
            stop_reason=stop_reason,
            usage=sum((reply.usage for reply in self.replies), Usage(0, 0, 0.0)),
            seconds=self.seconds,
            obstacles=tuple(obstacle for result in self.results for obstacle in result.obstacles),
            opened=tuple(path for result in self.results for path in result.opened),
            sampling=self.replies[-1].sampling,
            served_by=tuple(sorted({reply.served_by for reply in self.replies} - {""})),
            user_messages=self.user_messages,
        )
        return self.dialogue.noted_in(replace(record, answer=answer_of(record.timeline)))

    def _turn(self, toolbox: Toolbox) -> StopReason | None:
        try:
            request = ChatRequest(tuple(self.messages), toolbox.tools)
            reply = model_for(self.spec.model).complete(request, self.meter)
        except JobError as error:
            if error.kind == "context" and self.replies:
                return "context"
            raise
        self.replies.append(reply)
        self.seconds += reply.seconds
        self._add(reply.message)
        self.dialogue.hear(reply.message.text)
        if reply.finish != "stop":
            return _STOP_REASONS[reply.finish]
        if reply.message.tool_calls and self.spec.tools:
            return self._use_tools(reply.message.tool_calls, toolbox) or self._limit_reached()
        return self._let_the_user_speak()

    def _use_tools(self, calls: tuple[ToolCall, ...], toolbox: Toolbox) -> StopReason | None:
        for call in calls:
            if self.seconds_left <= 0:
                break
            taken = self.take(
                f"{call.name} {call.arguments}",
                toolbox.effect_of(call),
                partial(toolbox.use, call, self.seconds_left),
            )
            result = taken.result
            content = (Text(result.text), *result.images) if result.images else result.text
            self._add(Message("tool", content, tool_call_id=call.id, failed=result.failed))
            if taken.limit_reached:
                return taken.limit_reached
        return None

    def _let_the_user_speak(self) -> StopReason | None:
        if (message := self.dialogue.next_message()) is None:
            return "answered"
        if limit := self._limit_reached():
            return limit
        self.user_messages += 1
        self._add(Message("user", message))
        return None

    def _limit_reached(self) -> StopReason | None:
        if self.seconds_left <= 0:
            return "max_seconds"
        return "max_turns" if len(self.replies) >= self.spec.environment.limits.max_turns else None

    def _add(self, message: Message) -> None:
        self.messages.append(message)
        announce(self.spec, message)
