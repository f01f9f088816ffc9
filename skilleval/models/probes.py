"""The smallest calls that show whether a model works as a build needs it to."""

from collections.abc import Sequence

from msgspec import Struct

from skilleval.models.chat import ChatReply, ChatRequest, Message, Tool
from skilleval.models.providers import model_for
from skilleval.project.files import digest_value
from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.jobs import Estimate, JobError, JobKind, Meter

_CODE = "7391"
_TRIES = 3
_LOOK_UP = Tool(
    "look_up_code",
    "Look up the code of a door.",
    {"type": "object", "properties": {"door": {"type": "string"}}, "required": ["door"]},
)


class ProbeJob(Struct, frozen=True):
    """Its result is the last `ChatReply`."""

    model: ModelSettings
    uses_a_tool: bool
    kind: JobKind = "ask"

    @property
    def keys(self) -> list[str]:
        return [digest_value(["probe", self.model.name, self.uses_a_tool])]

    def estimate(self) -> Estimate:
        return Estimate(200, 50)

    def perform(self, keys: Sequence[str], meter: Meter) -> dict[str, ChatReply]:
        if self.uses_a_tool:
            return {keys[0]: self._round_trip(meter)}
        request = ChatRequest((Message("system", "Be brief."), Message("user", "Say hello.")))
        return {keys[0]: model_for(self.model).complete(request, meter)}

    def _round_trip(self, meter: Meter) -> ChatReply:
        question = "Use your tool to look up the code of the front door, and then tell me the code."
        model, opening = model_for(self.model), (Message("system", "Be brief."), Message("user", question))
        # A model that samples may pass a tool over once, though it can call one.
        for _ in range(_TRIES):
            turn = model.complete(ChatRequest(opening, (_LOOK_UP,)), meter).message
            if turn.tool_calls:
                break
        else:
            cure = 'turn on tool calls in its server, or set "tools": false in its model_settings'
            raise JobError(
                "rejected", f"it called no tool in {_TRIES} tries, and said {turn.text[:80]!r}; {cure}"
            )
        results = [Message("tool", _CODE, tool_call_id=call.id) for call in turn.tool_calls]
        reply = model.complete(ChatRequest((*opening, turn, *results), (_LOOK_UP,)), meter)
        if _CODE not in reply.message.text:
            cure = "its server's chat template may drop tool results, or the model may be too weak for tools"
            raise JobError("rejected", f"it did not repeat what the tool returned; {cure}")
        return reply
