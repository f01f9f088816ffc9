"""What a call costs. An unknown price is None, never 0."""

from typing import Any

from msgspec import Struct

from skilleval.models.catalogue import listed_name, listing, load_litellm
from skilleval.models.chat import Usage
from skilleval.project.model_settings import ModelSettings

_MILLION = 1_000_000


class Price(Struct, frozen=True):
    input_usd_per_mtok: float
    output_usd_per_mtok: float

    def cost(self, input_tokens: float, output_tokens: float) -> float:
        return (input_tokens * self.input_usd_per_mtok + output_tokens * self.output_usd_per_mtok) / _MILLION


class Tokens(Struct, frozen=True):
    input: int
    output: int
    cache_reads: int = 0
    cache_writes: int = 0
    reasoning: int = 0
    """Those of the output that were spent on it."""


def price_of(settings: ModelSettings) -> Price | None:
    """The plain rates: those in models.json, else litellm's."""
    reading = _rate(settings.input_usd_per_mtok, settings, "input_cost_per_token")
    writing = _rate(settings.output_usd_per_mtok, settings, "output_cost_per_token")
    return None if reading is None or writing is None else Price(reading, writing)


def _rate(written: float | None, settings: ModelSettings, column: str) -> float | None:
    if written is not None:
        return written
    listed = _listed_rates(settings).get(column)
    return listed * _MILLION if listed else None


def _listed_rates(settings: ModelSettings) -> dict[str, Any]:
    """Where they rise with the length of the prompt, those for a short one."""
    row = listing(settings)
    return {**next(iter(row.get("tiered_pricing") or ()), {}), **row}


def priced_usage(settings: ModelSettings, reported: dict[str, Any]) -> Usage:
    """From the `usage` of a reply."""
    if (tokens := _read_tokens(reported)) is None:
        return Usage(cost_usd=0.0 if price_of(settings) == Price(0, 0) else None)
    # OpenRouter's prices vary with the route, and it says what it charged.
    if settings.provider == "openrouter" and not _is_written(settings) and "cost" in reported:
        upstream = (
            reported.get("cost_details", {}).get("upstream_inference_cost") if reported.get("is_byok") else 0
        )
        return Usage(tokens.input, tokens.output, float(reported["cost"] + (upstream or 0)))
    return Usage(tokens.input, tokens.output, _call_cost(settings, tokens))


def most_cost(settings: ModelSettings, input_tokens: int, output_tokens: int) -> float | None:
    """With the whole prompt written to the cache and the whole reply reasoning, where these cost extra."""
    rates = {} if _is_written(settings) else _listed_rates(settings)

    def costs_extra(column: str, plain_column: str) -> bool:
        return bool((rates.get(column) or 0) > (rates.get(plain_column) or 0))

    writes = input_tokens * costs_extra("cache_creation_input_token_cost", "input_cost_per_token")
    reasoning = output_tokens * costs_extra("output_cost_per_reasoning_token", "output_cost_per_token")
    return _call_cost(settings, Tokens(input_tokens, output_tokens, 0, writes, reasoning))


def _is_written(settings: ModelSettings) -> bool:
    return settings.input_usd_per_mtok is not None or settings.output_usd_per_mtok is not None


def _call_cost(settings: ModelSettings, tokens: Tokens) -> float | None:
    """litellm's rates, unlike written ones, vary with caching, reasoning, length and service tier."""
    price = price_of(settings)
    if price is None:
        return None
    if _is_written(settings):
        return price.cost(tokens.input, tokens.output)
    litellm = load_litellm()
    usage = litellm.Usage(
        prompt_tokens=tokens.input,
        completion_tokens=tokens.output,
        # Without the sum, litellm takes xAI's reasoning to come on top of the completion.
        total_tokens=tokens.input + tokens.output,
        cache_read_input_tokens=tokens.cache_reads,
        cache_creation_input_tokens=tokens.cache_writes,
        reasoning_tokens=tokens.reasoning,
    )
    parts = litellm.cost_per_token(
        model=listed_name(settings),
        prompt_tokens=tokens.input,
        completion_tokens=tokens.output,
        usage_object=usage,
        service_tier=settings.extra_params.get("service_tier"),
    )
    return float(sum(parts))


def _read_tokens(usage: dict[str, Any]) -> Tokens | None:
    # litellm reports missing usage as zeros, and no real prompt has zero tokens.
    if not (prompt := usage.get("prompt_tokens")):
        return None
    output, cache = usage.get("completion_tokens", 0), usage.get("prompt_tokens_details", {})
    reasoning = usage.get("completion_tokens_details", {}).get("reasoning_tokens", 0)
    # Some servers bill reasoning apart from the completion. Then the sums give it away.
    if reasoning > output or (reasoning and usage.get("total_tokens", 0) >= prompt + output + reasoning):
        output += reasoning
    output = max(output, usage.get("total_tokens", 0) - prompt)
    return Tokens(
        prompt, output, cache.get("cached_tokens", 0), cache.get("cache_write_tokens", 0), reasoning
    )
