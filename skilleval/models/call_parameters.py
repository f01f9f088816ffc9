"""A model's settings as the parameters of a litellm call."""

from functools import cached_property
from typing import Any

import httpx

from skilleval.models.catalogue import litellm_name, load_litellm, route
from skilleval.project.model_settings import LIMIT_PARAMETERS, ModelSettings

_CLAUDE_HOSTS = ("anthropic", "bedrock", "vertex_ai", "openrouter")
# Each of these would get round the budget, the retries or the key of a stored result.
_OWN_PARAMETERS = (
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
)
_CONNECT_SECONDS = 5.0
_SAMPLING = ("temperature", "top_p", "top_k", "seed", "reasoning_effort", "thinking")


class CallParameters:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings

    def why_unusable(self) -> str | None:
        if taken := self._settings.extra_params.keys() & _OWN_PARAMETERS:
            return f'{self._settings.name}: skilleval sets "{min(taken)}" itself; remove it from extra_params'
        return None

    def with_limit(self, reply_tokens: int | None) -> dict[str, Any]:
        name = next((name for name in LIMIT_PARAMETERS if name in self._settings.extra_params), "max_tokens")
        return self._common | ({name: reply_tokens} if reply_tokens else {})

    def above_thinking(self, limit: int) -> int:
        """Claude refuses a limit that leaves nothing after its thinking, which is then added on top."""
        return limit + self._thinking_tokens if limit <= self._thinking_tokens else limit

    @cached_property
    def is_claude(self) -> bool:
        provider, model = self._route
        return provider in _CLAUDE_HOSTS and "claude" in model

    @cached_property
    def sampling(self) -> dict[str, Any]:
        """What is left of the sampling settings once litellm has dropped those that the model refuses."""
        asked = self._asked_sampling
        sent = {
            name: value
            for name, value in asked.items()
            if self._translated(asked) != self._translated({**asked, name: None})
        }
        return sent | ({"max_tokens": limit} if (limit := self._settings.reply_limit) else {})

    @cached_property
    def _common(self) -> dict[str, Any]:
        settings = self._settings
        ollama = {"num_ctx": settings.context_tokens, "extra_body": {"truncate": False}}
        parameters = {
            "temperature": settings.temperature,
            "drop_params": True,
            **(ollama if settings.is_ollama else {}),
            **{name: value for name, value in settings.extra_params.items() if name not in LIMIT_PARAMETERS},
            "model": litellm_name(settings),
            "api_base": settings.api_base,
            "timeout": httpx.Timeout(settings.timeout_seconds, connect=_CONNECT_SECONDS),
            "max_retries": 0,
        }
        return {name: value for name, value in parameters.items() if value is not None}

    @cached_property
    def _thinking_tokens(self) -> int:
        thinking = self._translated(self._asked_sampling).get("thinking") if self.is_claude else None
        return int(thinking.get("budget_tokens") or 0) if isinstance(thinking, dict) else 0

    @property
    def _asked_sampling(self) -> dict[str, Any]:
        return {name: self._common[name] for name in _SAMPLING if name in self._common}

    def _translated(self, given: dict[str, Any]) -> Any:
        provider, model = self._route
        return load_litellm().get_optional_params(
            model, custom_llm_provider=provider, drop_params=True, **given
        )

    @cached_property
    def _route(self) -> tuple[str, str]:
        return route(self._settings) or ("", self._settings.name)
