"""What goes to a model and what comes back, for every provider."""

from typing import TYPE_CHECKING, Any, Literal, Protocol

from msgspec import Struct

from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.jobs import JobError, Meter


class Tool(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema."""


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: str
    """JSON as the model wrote it, which may be malformed."""


class Text(Struct, frozen=True, tag="text"):
    text: str


class Image(Struct, frozen=True, tag="image"):
    media_type: str
    """image/png, image/jpeg, image/gif or image/webp."""
    data: bytes


Part = Text | Image
if TYPE_CHECKING:
    Content = Any
else:
    Content = str | tuple[Part, ...]


class Message(Struct, frozen=True, omit_defaults=True):
    role: Literal["system", "user", "assistant", "tool"]
    content: Content = ""
    """A string is short for one text part. Read it through `parts`, `text` or `images`."""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    failed: bool = False
    """For a tool's result: whether the call failed."""
    provider_fields: dict[str, Any] = {}
    """What a provider needs back with this turn, such as signed thinking blocks."""

    @property
    def parts(self) -> tuple[Part, ...]:
        return (Text(self.content),) if isinstance(self.content, str) else tuple(self.content)

    @property
    def text(self) -> str:
        return "\n\n".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def images(self) -> tuple[Image, ...]:
        return tuple(part for part in self.parts if isinstance(part, Image))


class Usage(Struct, frozen=True):
    """None means unknown, never zero."""

    input_tokens: int | None = None
    """Cached tokens included."""
    output_tokens: int | None = None
    cost_usd: float | None = None

    def __add__(self, other: "Usage") -> "Usage":
        def total(first: Any, second: Any) -> Any:
            return None if first is None or second is None else first + second

        return Usage(
            total(self.input_tokens, other.input_tokens),
            total(self.output_tokens, other.output_tokens),
            total(self.cost_usd, other.cost_usd),
        )


class ChatRequest(Struct, frozen=True):
    messages: tuple[Message, ...]
    """A leading system message is cached by providers that can."""
    tools: tuple[Tool, ...] = ()


Finish = Literal["stop", "length", "refusal"]


class ChatReply(Struct, frozen=True):
    message: Message
    finish: Finish
    """A cut is by the user's limit or the model's own, never ours."""
    usage: Usage
    seconds: float
    """The successful attempt alone: no queueing and no retry waits."""
    sampling: dict[str, Any] = {}
    """The sampling settings that were really sent."""
    served_by: str = ""
    """The model's name as the provider returned it, if it did."""


class Model(Protocol):
    def complete(self, request: ChatRequest, meter: Meter) -> ChatReply:
        """One reply, metered and retried. Raises JobError where there is none; a refusal is a reply."""

    def why_unavailable(self) -> str | None:
        """Why it cannot be asked anything, as far as can be told with no call."""

    def context_size(self) -> int | None: ...

    def takes_images(self) -> bool: ...


def require_an_answer(reply: ChatReply, model: ModelSettings) -> ChatReply:
    """A reply that spent its limit and said nothing is no answer to grade."""
    if reply.finish != "length" or reply.message.text.strip() or reply.message.tool_calls:
        return reply
    lower = "lower reasoning_effort in its extra_params"
    cure = (
        f'raise or remove its "max_tokens" of {model.reply_limit}, or {lower}' if model.reply_limit else lower
    )
    raise JobError(
        "rejected", f"{model.name}: ran out of tokens before it said anything; in evals/models.json, {cure}"
    )


def limit_has_changed(model: ModelSettings, sampling: dict[str, Any], was_cut: bool, usage: Usage) -> bool:
    """Whether a stored run would end otherwise today. No limit and the former default share a key."""
    if model.is_program or bool(model.reply_limit) == ("max_tokens" in sampling):
        return False
    return (usage.output_tokens or 0) > model.reply_limit if model.reply_limit else was_cut


def model_identity(model: ModelSettings) -> dict[str, Any]:
    """The part of a key that says who answers: what shapes a reply, and not keys, prices or pacing."""
    return {
        "name": model.name,
        "endpoint": model.api_base,
        "temperature": model.temperature,
        "max_tokens": model.reply_tokens,
        "extra_params": model.extra_params,
        # Only Ollama is sent the context size. Elsewhere it is a fact about the model.
        "context_tokens": model.context_tokens if model.is_ollama else None,
    }
