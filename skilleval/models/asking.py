"""Asking a model for an answer in JSON."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from skilleval.models.chat import ChatRequest, Message, Part, model_identity
from skilleval.models.providers import model_for
from skilleval.project.files import digest_value
from skilleval.project.model_settings import ModelSettings
from skilleval.project.tokens import estimate_tokens
from skilleval.scheduling.jobs import (
    Estimate,
    Failure,
    JobError,
    JobKind,
    Meter,
    Outcome,
    Scheduler,
    result_of,
)

R = TypeVar("R", bound=Struct)
_MOST_TRIES = 3
_OBJECT_OPENING = re.compile(r'\{\s*["}]')
# Each may read the rest of the reply.
_MOST_FALSE_OPENINGS = 2000
_TYPICAL_REPLY_TOKENS = 1000


def parse_reply(text: str, reply_type: type[R]) -> R:
    """The last JSON object of the wanted shape, whatever prose or fences surround it. Raises ValueError."""
    problems = []
    for found in reversed(list(_objects_in(text))):
        try:
            return msgspec.convert(found, reply_type, strict=False)
        except msgspec.ValidationError as error:
            problems.append(str(error))
    raise ValueError(problems[0] if problems else "it holds no complete JSON object")


def _objects_in(text: str) -> Iterator[Any]:
    decoder, position, false_openings = json.JSONDecoder(strict=False), 0, 0
    while false_openings < _MOST_FALSE_OPENINGS and (opening := _OBJECT_OPENING.search(text, position)):
        try:
            found, position = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            position, false_openings = opening.start() + 1, false_openings + 1
        else:
            yield found


def converse(
    settings: ModelSettings, messages: Sequence[Message], read: Callable[[str], R], meter: Meter
) -> R:
    """Ask until `read` accepts the reply, each time showing the model the ValueError that it raised."""
    model, correction, problem = model_for(settings), tuple[Message, ...](), ""
    for _ in range(min(_MOST_TRIES, max(2, meter.max_attempts))):
        reply = model.complete(ChatRequest((*messages, *correction)), meter)
        try:
            return read(reply.message.text)
        except ValueError as error:
            problem = "it was cut off; raise max_tokens" if reply.finish == "length" else str(error)
            again = f"That reply cannot be used: {error}. Send the whole JSON object again, and nothing else."
            correction = (Message("assistant", reply.message.text or "(nothing)"), Message("user", again))
    raise JobError("unreadable", f"the reply of {settings.name} could not be read: {problem}")


class AskJob(Struct, frozen=True):
    model: ModelSettings
    messages: tuple[Message, ...]
    reply_type: type[Struct]
    attempt: int
    kind: JobKind = "ask"
    stored_as: tuple[Message, ...] = ()
    """The question in full, where `messages` says the same more briefly."""

    @property
    def keys(self) -> list[str]:
        return [
            digest_value(["ask", model_identity(self.model), self.stored_as or self.messages, self.attempt])
        ]

    def estimate(self) -> Estimate:
        prompt_tokens = sum(estimate_tokens(message.text) for message in self.messages)
        return Estimate(prompt_tokens, min(_TYPICAL_REPLY_TOKENS, self.model.reply_tokens))

    def perform(self, keys: Sequence[str], meter: Meter) -> dict[str, Struct]:
        reply = converse(self.model, self.messages, lambda text: parse_reply(text, self.reply_type), meter)
        return {keys[0]: reply}


def submit_ask(
    scheduler: Scheduler,
    model: ModelSettings,
    prompt: str | tuple[Part, ...],
    reply_type: type[Struct],
    *,
    system: str = "",
    attempt: int = 0,
    stored_as: str | tuple[Part, ...] = "",
) -> Future[Outcome]:
    """Another `attempt` number gets a fresh answer to the same question."""
    opening = [Message("system", system)] if system else []
    messages, in_full = ((*opening, Message("user", text)) for text in (prompt, stored_as or prompt))
    return scheduler.submit(AskJob(model, messages, reply_type, attempt, stored_as=in_full))[0]


def ask(
    scheduler: Scheduler,
    model: ModelSettings,
    prompt: str | tuple[Part, ...],
    reply_type: type[R],
    *,
    system: str = "",
    attempt: int = 0,
) -> R | Failure:
    future = submit_ask(scheduler, model, prompt, reply_type, system=system, attempt=attempt)
    return result_of(future, reply_type)
