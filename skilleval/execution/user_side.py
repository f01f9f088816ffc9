"""The user's side of a run, for any agent: a case's `replies`, its `turns` and its simulated `user`."""

from collections import deque

from msgspec.structs import replace

from skilleval.execution.answer import ends_on_a_question
from skilleval.execution.records import RunRecord, RunSpec
from skilleval.models.chat import ChatRequest, Message, Usage
from skilleval.models.providers import model_for, why_unavailable
from skilleval.project.model_settings import ModelSettings
from skilleval.project.templates import render_prompt
from skilleval.scheduling.jobs import JobError, Meter

USER_IS_AWAY = "The user is away: use your best judgement."
# In the key of every run with a simulated user. Raise it when that prompt changes.
USER_VERSION = "user/1"
END = "[END]"
_CURE = 'set "user_model" in evals/models.json'


class Dialogue:
    """Tell it all that the agent says to the user. Written replies come first, then turns, then the model.

    Raises JobError on creation if the case has a user and no model can play them.
    """

    def __init__(self, spec: RunSpec, meter: Meter) -> None:
        self._replies, self._turns = deque(spec.replies), deque(spec.world.turns)
        self._user = _SimulatedUser(spec, meter) if spec.world.user else None
        earlier = [Message(turn.role, turn.content) for turn in spec.history if turn.role != "tool"]
        self._said = [*(message for message in earlier if message.text), Message("user", spec.prompt)]

    def hear(self, text: str) -> None:
        if text.strip():
            self._said.append(Message("assistant", text))

    def answer(self, question: str) -> str:
        """For a question that was asked through a tool."""
        self.hear(question)
        answer = self._reply(waiting=True)
        self._said.append(Message("user", answer or "(no answer)"))
        return answer or USER_IS_AWAY

    def next_message(self) -> str | None:
        """For an agent that has ended its turn. None ends the run."""
        last = self._said[-1]
        expects_one = bool(self._replies or (self._user and self._turns))
        asked = expects_one and last.role == "assistant" and ends_on_a_question(last.text)
        message = self._reply(waiting=False) if asked else None
        if message is None and self._turns:
            message = self._turns.popleft()
        elif message is None and self._user and not asked:
            message = self._user.reply(self._said, waiting=False)
        if self._user and not (self._turns or self._replies) and self._would_go_in_circles(message):
            return None
        if message is not None:
            self._said.append(Message("user", message))
        return message

    def noted_in(self, record: RunRecord) -> RunRecord:
        """The record with what the simulated user cost."""
        return replace(record, user_usage=self._user.usage) if self._user else record

    def _would_go_in_circles(self, message: str | None) -> bool:
        """A weak model may never end the talk, and the turn limit would then be held against the agent."""
        texts = [*(said.text for said in self._said[-5:]), message]
        return len(texts) == 6 and texts[:2] == texts[2:4] == texts[4:]

    def _reply(self, waiting: bool) -> str | None:
        if self._replies:
            return self._replies.popleft()
        return self._user.reply(self._said, waiting) if self._user else None


class _SimulatedUser:
    """It sees what was said, and no tool call, file, skill or assertion."""

    def __init__(self, spec: RunSpec, meter: Meter) -> None:
        self._model = _usable(spec.environment.user_model)
        self._person, self._meter = spec.world.user, meter
        self.usage = Usage(0, 0, 0.0)

    def reply(self, said: list[Message], waiting: bool) -> str | None:
        system = render_prompt(__package__, "user_system.md.j2", person=self._person, end=END)
        request = render_prompt(__package__, "user_request.md.j2", said=said, waiting=waiting, end=END)
        messages = (Message("system", system), Message("user", request))
        text = self._ask(messages)
        if END in text and text.replace(END, "").strip(" \n`*.\"'"):
            # "Yes, go ahead. [END]" and "Thanks! [END]" call for opposite things.
            either = f"Send either the message alone, if the assistant must act on it, or {END} alone."
            text = self._ask((*messages, Message("assistant", text), Message("user", either)))
        return None if END in text else text

    def _ask(self, messages: tuple[Message, ...]) -> str:
        try:
            reply = model_for(self._model).complete(ChatRequest(messages), self._meter)
        except JobError as error:
            # That would be taken for the agent's own context running out, which is a result.
            kind = "rejected" if error.kind == "context" else error.kind
            raise JobError(kind, f"the simulated user: {error}") from error
        self.usage += reply.usage
        if reply.finish != "stop" or not reply.message.text.strip():
            raise JobError("unreadable", f"{self._model.name} gave no whole reply as the user; {_CURE}")
        return reply.message.text.strip()


def _usable(model: ModelSettings | None) -> ModelSettings:
    if model is None:
        raise JobError("rejected", f'no model can play the case\'s "user"; {_CURE}')
    if reason := why_unavailable(model):
        raise JobError("rejected", f'no model can play the case\'s "user" ({reason}); {_CURE}')
    return model
