"""Any model that litellm can reach."""

import json
import time
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from skilleval.models import calling
from skilleval.models.call_parameters import CallParameters
from skilleval.models.catalogue import listing, load_litellm
from skilleval.models.chat import ChatReply, ChatRequest, Message, Usage, require_an_answer
from skilleval.models.credentials import api_key, why_no_access
from skilleval.models.faults import Fault
from skilleval.models.litellm_messages import encode_request
from skilleval.models.ollama import OllamaModelFacts, ollama_facts
from skilleval.models.prices import most_cost, price_of, priced_usage
from skilleval.models.reply_limit import DefaultReplyLimit
from skilleval.models.reply_reading import broken_ending, mend_silence, read_choice
from skilleval.models.retries import TransientError, with_retries
from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.jobs import JobError, Meter, Receipt

# What a provider may add unseen: its chat template, and its instructions for using tools.
_TEMPLATE_TOKENS, _TOOL_PROMPT_TOKENS = 128, 1024
_MOST_IMAGE_TOKENS, _LIKELY_IMAGE_TOKENS = 6000, 1000
# Ollama cuts a long prompt in silence, and its tokenizer may count more than ours.
_OLLAMA_MARGIN = 1.25


class HostedModel:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._parameters = CallParameters(settings)

    def why_unavailable(self) -> str | None:
        return self._parameters.why_unusable() or why_no_access(self._settings)

    def context_size(self) -> int | None:
        return self._enforced_context() or listing(self._settings).get("max_input_tokens")

    def takes_images(self) -> bool:
        if self._settings.images is not None:
            return self._settings.images
        return "vision" in self._ollama().capabilities or bool(listing(self._settings).get("supports_vision"))

    def complete(self, request: ChatRequest, meter: Meter) -> ChatReply:
        if reason := self.why_unavailable():
            raise JobError("unavailable", reason)
        calling.prepare()
        input_tokens = self._most_input_tokens(request)

        def ask(limit: int | None) -> ChatReply:
            limit = limit and self._parameters.above_thinking(limit)
            reserve = most_cost(self._settings, input_tokens, limit or self._settings.reply_tokens)

            def attempt() -> ChatReply:
                with meter.call(reserve) as receipt:
                    return self._call(request, limit, receipt)

            return with_retries(attempt, meter)

        if written := self._settings.reply_limit:
            return require_an_answer(ask(written), self._settings)
        reply = self._default_limit.complete(ask, self._affordable(input_tokens, meter.usd_left))
        return require_an_answer(reply, self._settings)

    def _call(self, request: ChatRequest, limit: int | None, receipt: Receipt) -> ChatReply:
        settings, sampling, started = self._settings, self._parameters.sampling, time.perf_counter()
        parameters = self._parameters.with_limit(limit) | encode_request(request, self._parameters.is_claude)
        parameters["api_key"] = api_key(settings)
        exchange = mend_silence(calling.send(parameters, settings.timeout_seconds))
        seconds = time.perf_counter() - started
        if exchange.error:
            fault = Fault(exchange.error, exchange.body, settings)
            receipt.cost_usd = 0.0 if fault.was_free else None
            if not fault.is_refusal:
                raise fault.as_job_error() from None
            return ChatReply(Message("assistant", fault.words), "refusal", Usage(), seconds, sampling)
        usage = priced_usage(settings, exchange.response.get("usage") or {})
        receipt.cost_usd = usage.cost_usd
        for choice in exchange.response.get("choices", ())[:1]:
            if ending := broken_ending(choice, exchange.body):
                raise TransientError(f"{settings.name}: its provider broke off the reply ({ending})")
            message, finish = read_choice(choice, exchange.body)
            # A model often ends its turn without a word once its tools have done the work.
            may_be_silent = finish != "stop" or request.messages[-1].role == "tool"
            if message.text.strip() or message.tool_calls or may_be_silent:
                served_by = exchange.body.get("model") or exchange.response.get("model") or ""
                return ChatReply(message, finish, usage, seconds, sampling, str(served_by))
        cure = "if it only reasons, lower reasoning_effort in its extra_params; else try `skilleval doctor`"
        raise TransientError(f"{settings.name}: an empty reply; {cure}")

    def _most_input_tokens(self, request: ChatRequest) -> int:
        """No token is shorter than a byte, so this holds on every tokenizer. Raises if it cannot fit."""
        images = sum(len(message.images) for message in request.messages)
        plain = tuple(replace(message, content=message.text) for message in request.messages)
        prompt = encode_request(replace(request, messages=plain), self._parameters.is_claude)
        most = (
            len(json.dumps(prompt, ensure_ascii=False).encode(errors="replace")) + images * _MOST_IMAGE_TOKENS
        )
        if (context := self._enforced_context()) and most > context:
            self._check_context(prompt, images, context)
        return most + _TEMPLATE_TOKENS + _TOOL_PROMPT_TOKENS * bool(request.tools)

    def _check_context(self, prompt: dict[str, Any], images: int, context: int) -> None:
        tokens = load_litellm().token_counter(**prompt) + images * _LIKELY_IMAGE_TOKENS
        if tokens * (_OLLAMA_MARGIN if self._settings.is_ollama else 1) > context:
            cure = (
                "raise context_tokens" if context == self._settings.context_tokens else "run a larger model"
            )
            raise JobError(
                "context",
                f"{self._settings.name}: a prompt of about {tokens:,} tokens does not fit its context of "
                f"{context:,}; shorten the skill or the case's files, or {cure}",
            )

    def _enforced_context(self) -> int | None:
        """Not litellm's figure: a provider that it lists refuses a long prompt itself."""
        sizes = (self._settings.context_tokens, self._ollama().trained_context)
        return min(filter(None, sizes), default=None)

    def _ollama(self) -> OllamaModelFacts:
        if not self._settings.is_ollama or self.why_unavailable():
            return OllamaModelFacts()
        return ollama_facts(self._settings, api_key(self._settings) if self._settings.api_key_env else None)

    def _affordable(self, input_tokens: int, usd_left: float | None) -> int | None:
        price = None if usd_left is None else price_of(self._settings)
        if usd_left is None or price is None or not price.cost(0, 1):
            return None
        return max(int((usd_left - (most_cost(self._settings, input_tokens, 0) or 0)) / price.cost(0, 1)), 1)

    @cached_property
    def _default_limit(self) -> DefaultReplyLimit:
        most = listing(self._settings).get("max_output_tokens")
        if self._settings.is_ollama:
            # With no limit it makes room by forgetting the prompt, and may never stop.
            return DefaultReplyLimit(self._enforced_context(), needs_a_limit=True)
        return DefaultReplyLimit(most or self._settings.context_tokens, needs_a_limit=False)
