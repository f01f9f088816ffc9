"""Which key a hosted model is called with."""

import os

from skilleval.models.catalogue import litellm_name, load_litellm, route
from skilleval.project.errors import did_you_mean
from skilleval.project.model_settings import AGENT_PROGRAMS, ModelSettings
from skilleval.project.settings import LOCAL_MODEL


def why_no_access(settings: ModelSettings) -> str | None:
    name, variable = settings.name, settings.api_key_env
    if variable and not os.environ.get(variable, "").strip():
        return f"{name}: no key; set {variable}"
    if route(settings) is None:
        return f"{name}: unknown model{_how_to_name(settings)}"
    if settings.api_base and "://" not in settings.api_base:
        return f"{name}: its api_base must start with http:// or https://"
    if not (variable or settings.api_base) and (missing := missing_variable(settings)):
        return f"{name}: no key; set {missing}"
    return None


def _how_to_name(settings: ModelSettings) -> str:
    if settings.name == "local":
        return f"; the default local one is {LOCAL_MODEL}"
    providers = {*load_litellm().models_by_provider, *AGENT_PROGRAMS, "google", "local"}
    example = f"; write it as provider/model, such as openai/{settings.name.split('/')[-1]}"
    return did_you_mean(settings.provider, providers) or example


def api_key(settings: ModelSettings) -> str | None:
    """None leaves litellm to read the provider's usual variable."""
    if settings.api_key_env:
        return os.environ[settings.api_key_env].strip()
    # A server of the user's own may want no key, but litellm will not call it without one.
    return "none" if missing_variable(settings) else None


def missing_variable(settings: ModelSettings) -> str | None:
    """Only `*_API_KEY` counts: Azure, Bedrock and Vertex have ways to sign in that a call alone can test."""
    provider, _ = route(settings) or ("", "")
    if provider.startswith("azure"):
        return None
    usual = f"{provider.upper()}_API_KEY"
    if usual in os.environ:
        # litellm takes an empty key for a key, and CI leaves a secret that is withheld empty.
        return None if os.environ[usual].strip() else usual
    missing = load_litellm().validate_environment(litellm_name(settings))["missing_keys"]
    return " or ".join(name for name in missing if name.endswith("_API_KEY")) or None
