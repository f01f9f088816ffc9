"""Any model that litellm can reach."""

import json
import time
from functools import cached_property
from typing import Any

import httpx

from skilleval.models.calling import load_completion
from skilleval.models.catalogue import listing, litellm_name, load_litellm, route
from skilleval.models.chat import ChatReply, ChatRequest, Message, Usage
from skilleval.models.credentials import api_key, why_no_access
from skilleval.models.faults import Fault
from skilleval.models.prices import Price, call_cost, price_of
from skilleval.models.retries import TransientError, with_retries
from skilleval.models.wire import decode_choice, encode_messages, encode_tool
from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.jobs import JobError, Meter, Receipt

# Of these, only Claude needs to be told what to cache. Other endpoints would be sent the mark as it is.
_CLAUDE_HOSTS = ("anthropic", "bedrock", "vertex_ai", "openrouter")
# Each of these would get round the budget, the retries or the key of a stored result.
_OWN_PARAMETERS = frozenset(
    [
        "model",
        "messages",
        "tools",
        "n",
        "stream",
        "api_key",
        "api_base",
        "base_url",
        "num_retries",
        "fallbacks",
    ]
)
_CONNECT_SECONDS = 5.0
_SAMPLING = ("temperature", "top_p", "top_k", "seed", "reasoning_effort", "thinking")
# What a provider may add unseen: its chat template, and its instructions for using tools.
_TEMPLATE_TOKENS, _TOOL_PROMPT_TOKENS = 128, 1024
# Ollama cuts a long prompt in silence, and its tokenizer may count more than ours.
_OLLAMA_MARGIN = 1.25


class HostedModel:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings

    def why_unavailable(self) -> str | None:
        if taken := self._settings.extra_params.keys() & _OWN_PARAMETERS:
            return f'{self._settings.name}: skilleval sets "{min(taken)}" itself; remove it from extra_params'
        return why_no_access(self._settings)

    def context_size(self) -> int | None:
        return self._settings.context_tokens or listing(self._settings).get("max_input_tokens")

    def takes_images(self) -> bool:
        written = self._settings.images
        return bool(listing(self._settings).get("supports_vision")) if written is None else written

    def complete(self, request: ChatRequest, meter: Meter) -> ChatReply:
        if reason := self.why_unavailable():
            raise JobError("unavailable", reason)
        # No token is shorter than a byte, so this bounds the prompt on every tokenizer.
        prompt = self._encode(request)
        most_tokens = len(json.dumps(prompt, ensure_ascii=False).encode(errors="replace"))
        self._check_context(prompt, most_tokens)
        reserve = self._reserve(most_tokens + _TEMPLATE_TOKENS + _TOOL_PROMPT_TOKENS * bool(request.tools))

        def attempt() -> ChatReply:
            with meter.call(reserve) as receipt:
                return self._call(request, receipt)

        return with_retries(attempt, meter)

    def _encode(self, request: ChatRequest) -> dict[str, Any]:
        messages = encode_messages(request.messages, self._marks_cache)
        return {"messages": messages, "tools": [encode_tool(tool) for tool in request.tools] or None}

    def _call(self, request: ChatRequest, receipt: Receipt) -> ChatReply:
        completion, started = load_completion(), time.perf_counter()
        try:
            response = completion(
                **self._parameters, api_key=api_key(self._settings), **self._encode(request)
            )
        except Exception as error:
            fault = Fault(error, self._settings)
            receipt.cost_usd = 0.0 if fault.was_free else None
            if not fault.is_refusal:
                raise fault.as_job_error() from None
            refusal = Message("assistant", fault.words)
            return ChatReply(refusal, "refusal", Usage(), time.perf_counter() - started, self._sampling)
        seconds = time.perf_counter() - started
        usage = self._usage(getattr(response, "usage", None))
        receipt.cost_usd = usage.cost_usd
        if response.choices:
            message, finish = decode_choice(response.choices[0].model_dump(exclude_none=True))
            if message.text.strip() or message.tool_calls or finish != "stop" or self._may_be_silent(request):
                return ChatReply(message, finish, usage, seconds, self._sampling, response.model or "")
        raise TransientError(f"{self._settings.name}: an empty reply")

    def _may_be_silent(self, request: ChatRequest) -> bool:
        """A model often ends its turn without a word once its tools have done the work."""
        return request.messages[-1].role == "tool"

    def _usage(self, reported: Any) -> Usage:
        # litellm reports missing usage as zeros, and no real prompt has zero tokens.
        if not getattr(reported, "prompt_tokens", 0):
            return Usage(cost_usd=0.0 if price_of(self._settings) == Price(0, 0) else None)
        tokens = reported.prompt_tokens, reported.completion_tokens
        reads = getattr(reported.prompt_tokens_details, "cached_tokens", None) or 0
        writes = getattr(reported, "cache_creation_input_tokens", None) or 0
        return Usage(*tokens, call_cost(self._settings, *tokens, reads, writes))

    def _reserve(self, input_tokens: int) -> float | None:
        writes = input_tokens if self._marks_cache else 0
        return call_cost(self._settings, input_tokens, self._max_tokens, cache_writes=writes)

    def _check_context(self, prompt: dict[str, Any], most_tokens: int) -> None:
        """Only a written size is checked here: a provider that litellm lists refuses a long prompt itself."""
        limit = self._settings.context_tokens
        if limit is None or most_tokens <= limit:
            return
        tokens = load_litellm().token_counter(**prompt)
        if tokens * (_OLLAMA_MARGIN if self._is_ollama else 1) > limit:
            raise JobError(
                "context",
                f"{self._settings.name}: a prompt of about {tokens:,} tokens does not fit its context of "
                f"{limit:,}; shorten the skill or the case's files, or raise context_tokens",
            )

    @cached_property
    def _parameters(self) -> dict[str, Any]:
        settings = self._settings
        parameters = {
            "temperature": settings.temperature,
            "max_tokens": None if "max_completion_tokens" in settings.extra_params else settings.max_tokens,
            "num_ctx": settings.context_tokens if self._is_ollama else None,
            "drop_params": True,
            **settings.extra_params,
            "model": litellm_name(settings),
            "api_base": settings.api_base,
            "timeout": httpx.Timeout(settings.timeout_seconds, connect=_CONNECT_SECONDS),
            "max_retries": 0,
        }
        return {name: value for name, value in parameters.items() if value is not None}

    @cached_property
    def _sampling(self) -> dict[str, Any]:
        """What is left of the sampling settings once litellm has dropped those that the model refuses."""
        provider, model = self._route
        asked = {name: self._parameters[name] for name in _SAMPLING if name in self._parameters}

        def translate(**given: Any) -> Any:
            return load_litellm().get_optional_params(
                model, custom_llm_provider=provider, drop_params=True, **given
            )

        sent = {
            name: value
            for name, value in asked.items()
            if translate(**asked) != translate(**{**asked, name: None})
        }
        return {**sent, "max_tokens": self._max_tokens}

    @property
    def _max_tokens(self) -> int:
        return int(self._parameters.get("max_completion_tokens") or self._parameters["max_tokens"])

    @cached_property
    def _route(self) -> tuple[str, str]:
        return route(self._settings) or ("", self._settings.name)

    @property
    def _marks_cache(self) -> bool:
        provider, model = self._route
        return provider in _CLAUDE_HOSTS and "claude" in model

    @property
    def _is_ollama(self) -> bool:
        return self._settings.provider.startswith("ollama")
