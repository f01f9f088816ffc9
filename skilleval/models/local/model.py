"""`local/<hub name or folder>` as a Model."""

import threading
from concurrent.futures import Future, wait
from typing import TypeVar

from jinja2 import TemplateError
from msgspec import Struct, ValidationError, convert
from msgspec.structs import asdict

from skilleval.models.chat import ChatReply, ChatRequest, Message, Usage, require_an_answer
from skilleval.models.local.batching import Batcher
from skilleval.models.local.checkpoint import Checkpoint
from skilleval.models.local.engine import Engine, Sampling
from skilleval.models.local.prompting import ChatFormat, Prompt
from skilleval.models.retries import TransientError, with_retries
from skilleval.models.think_tags import without_reasoning
from skilleval.project.model_settings import ModelSettings
from skilleval.project.setting_types import Count, Share
from skilleval.scheduling.jobs import JobError, Meter

T = TypeVar("T")

_POLL_SECONDS = 0.1
_ASSUMED_ROOM_TOKENS = 8192


class _ExtraParams(Struct, frozen=True, forbid_unknown_fields=True):
    top_k: Count = 50
    top_p: Share = 1.0


class LocalModel:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._checkpoint = Checkpoint(settings.name.removeprefix("local/"))
        self._loaded: Future[tuple[ChatFormat, Batcher]] = Future()
        self._first_use = threading.Lock()

    def why_unavailable(self) -> str | None:
        if self._settings.tools:
            return f'{self._settings.name}: has no tools; remove "tools" from its model_settings'
        try:
            convert(self._settings.extra_params, _ExtraParams)
        except ValidationError as error:
            return f"{self._settings.name}: its extra_params take only top_k and top_p: {error}"
        return None

    def context_size(self) -> int | None:
        try:
            return self._settings.context_tokens or self._checkpoint.config().get("max_position_embeddings")
        except JobError:
            return None

    def takes_images(self) -> bool:
        return False

    def complete(self, request: ChatRequest, meter: Meter) -> ChatReply:
        if reason := self.why_unavailable():
            raise JobError("unavailable", reason)
        if request.tools:
            raise JobError("rejected", f"{self._settings.name}: cannot call tools")
        # Never released: the first caller starts the loading, on a thread that Ctrl-C need not wait for.
        if self._first_use.acquire(blocking=False):
            threading.Thread(target=self._load, name="local-model", daemon=True).start()
        chat_format, batcher = _await(self._loaded, meter)
        try:
            prompt = chat_format.encode(request.messages)
        except TemplateError as error:
            raise JobError("rejected", f"{self._settings.name}: its chat template says: {error}") from error
        sampling = self._sampling(prompt)
        sent = asdict(sampling)
        if not self._settings.max_tokens:
            del sent["max_tokens"]

        def attempt() -> ChatReply:
            with meter.call(0.0) as receipt:
                receipt.cost_usd = 0.0
                result = batcher.submit(prompt, sampling)
                try:
                    completion = _await(result, meter)
                finally:
                    result.cancel()
            text = without_reasoning(chat_format.decode(completion.ids)).strip()
            is_cut = len(completion.ids) >= sampling.max_tokens
            if not (text or is_cut):
                raise TransientError(f"{self._settings.name}: an empty reply")
            usage = Usage(len(prompt), len(completion.ids), 0.0)
            return ChatReply(
                Message("assistant", text),
                "length" if is_cut else "stop",
                usage,
                completion.seconds,
                sent,
            )

        return require_an_answer(with_retries(attempt, meter), self._settings)

    def _sampling(self, prompt: Prompt) -> Sampling:
        settings, context = self._settings, self.context_size()
        if context and len(prompt) >= context:
            raise JobError(
                "context",
                f"{settings.name}: a prompt of {len(prompt):,} tokens does not fit its context of "
                f"{context:,}; shorten the skill or the case's files, or run a larger model",
            )
        room = context - len(prompt) if context else settings.max_tokens or _ASSUMED_ROOM_TOKENS
        max_tokens = min(settings.max_tokens or room, room)
        extra = convert(settings.extra_params, _ExtraParams)
        return Sampling(max_tokens, settings.temperature or 0.0, extra.top_k, extra.top_p)

    def _load(self) -> None:
        try:
            folder = self._checkpoint.converted()
            chat_format = ChatFormat(folder)
            self._loaded.set_result((chat_format, Batcher(Engine(folder / "weights", chat_format.end_ids))))
        except JobError as error:
            self._loaded.set_exception(error)
        # The tokenizer, the weights' reader and the runtime each raise their own kinds for a damaged file.
        except Exception as error:
            self._loaded.set_exception(self._checkpoint.unavailable(f"could not be loaded: {error}"))


def _await(future: Future[T], meter: Meter) -> T:
    """The future's result, unless the build stops first."""
    while not wait([future], _POLL_SECONDS).done:
        meter.sleep(0)
    return future.result()
