"""What a call costs. An unknown price is None, never 0."""

from msgspec import Struct

from skilleval.models.catalogue import listing, litellm_name, load_litellm
from skilleval.project.model_settings import ModelSettings

_MILLION = 1_000_000


class Price(Struct, frozen=True):
    input_usd_per_mtok: float
    output_usd_per_mtok: float

    def cost(self, input_tokens: float, output_tokens: float) -> float:
        return (input_tokens * self.input_usd_per_mtok + output_tokens * self.output_usd_per_mtok) / _MILLION


def price_of(settings: ModelSettings) -> Price | None:
    """The plain rates: those in models.json, else litellm's."""
    reading = _rate(settings.input_usd_per_mtok, settings, "input_cost_per_token")
    writing = _rate(settings.output_usd_per_mtok, settings, "output_cost_per_token")
    return None if reading is None or writing is None else Price(reading, writing)


def _rate(written: float | None, settings: ModelSettings, column: str) -> float | None:
    if written is not None:
        return written
    listed = listing(settings).get(column)
    return listed * _MILLION if listed else None


def call_cost(
    settings: ModelSettings,
    input_tokens: int,
    output_tokens: int,
    cache_reads: int = 0,
    cache_writes: int = 0,
) -> float | None:
    """One call's price. litellm's rates, unlike written ones, vary with caching, length and service tier."""
    price = price_of(settings)
    if price is None:
        return None
    if settings.input_usd_per_mtok is not None or settings.output_usd_per_mtok is not None:
        return price.cost(input_tokens, output_tokens)
    litellm = load_litellm()
    usage = litellm.Usage(
        prompt_tokens=input_tokens,
        completion_tokens=output_tokens,
        cache_read_input_tokens=cache_reads,
        cache_creation_input_tokens=cache_writes,
    )
    parts = litellm.cost_per_token(
        model=litellm_name(settings),
        prompt_tokens=input_tokens,
        completion_tokens=output_tokens,
        usage_object=usage,
        service_tier=settings.extra_params.get("service_tier"),
    )
    return float(sum(parts))
