"""litellm, imported on first use, and what it knows about a model without calling it."""

import gc
import os
import threading
import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any

from skilleval.project.model_settings import ModelSettings

# Without these, litellm fetches prices and tokenizers, loads a `.env` and logs over the progress.
_ENVIRONMENT = {
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_LOG": "ERROR",
}
# litellm's own `ollama/` flattens the chat into one prompt and, given tools, forces every answer into JSON.
_ALIASES = {"google": "gemini", "ollama": "ollama_chat"}
_OPENROUTER_MAKERS = {"google": "gemini", "x-ai": "xai", "mistralai": "mistral"}
_importing = threading.Lock()


def load_litellm() -> Any:
    with _importing:
        return _import_litellm()


@cache
def _import_litellm() -> Any:
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    # Pydantic remarks on litellm's own types as it first uses them, which no user can act on.
    warnings.filterwarnings("ignore", category=UserWarning, module="pydantic")
    # The import makes a great many objects that live for ever. Collecting among them wastes a second.
    gc.disable()
    try:
        import litellm
    finally:
        gc.freeze()
        gc.enable()
    litellm.suppress_debug_info = True
    return litellm


def litellm_name(settings: ModelSettings) -> str:
    provider = settings.provider
    return _ALIASES.get(provider, provider) + settings.name.removeprefix(provider)


def route(settings: ModelSettings) -> tuple[str, str] | None:
    """The provider and its own name for the model, or None if litellm knows no such provider."""
    return _route(litellm_name(settings))


@cache
def _route(name: str) -> tuple[str, str] | None:
    litellm = load_litellm()
    try:
        model, provider, *_ = litellm.get_llm_provider(name)
    except litellm.BadRequestError:
        return None
    return provider, model


def listing(settings: ModelSettings) -> dict[str, Any]:
    """The model's row in litellm's table of prices and limits, empty if it has none."""
    return _find(settings)[1]


def listed_name(settings: ModelSettings) -> str:
    """The name by which litellm prices it."""
    return _find(settings)[0]


def _find(settings: ModelSettings) -> tuple[str, dict[str, Any]]:
    # Not `get_model_info`, which invents a price of 0 for an unknown model and calls Ollama's server.
    if settings.is_local or settings.is_program or (found := route(settings)) is None:
        return "", {}
    table = load_litellm().model_cost
    for provider, model in _names_to_try(*found):
        for row in (table.get(f"{provider}/{model}", {}), table.get(model, {})):
            if row.get("litellm_provider", "").startswith(provider):
                return f"{provider}/{model}", row
    return "", {}


def _names_to_try(provider: str, model: str) -> Iterator[tuple[str, str]]:
    yield provider, model.removeprefix("responses/")
    if provider == "openrouter":
        # It passes on the maker's price, and litellm lists few of its names.
        maker, _, name = model.partition("/")
        yield from ((_OPENROUTER_MAKERS.get(maker, maker), each) for each in (name, name.replace(".", "-")))
