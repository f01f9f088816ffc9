"""What an Ollama server says of a model. It lowers the context to the trained size, and tells no one."""

from contextlib import suppress
from functools import cache

import httpx
import msgspec
from msgspec import Struct

from skilleval.project.model_settings import ModelSettings

_USUAL_ADDRESS = "http://localhost:11434"
_PATIENCE_SECONDS = 10.0


class OllamaModelFacts(Struct, frozen=True):
    model_info: dict[str, object] = {}
    capabilities: tuple[str, ...] = ()

    @property
    def trained_context(self) -> int | None:
        size = self.model_info.get(f"{self.model_info.get('general.architecture')}.context_length")
        return size if isinstance(size, int) else None


def ollama_facts(settings: ModelSettings, key: str | None) -> OllamaModelFacts:
    """Empty where the server does not say. If it is down, the call itself will tell."""
    address = (settings.api_base or _USUAL_ADDRESS).rstrip("/").removesuffix("/api/chat")
    with suppress(httpx.HTTPError, httpx.InvalidURL):
        return _show(address, settings.name.partition("/")[2], key)
    return OllamaModelFacts()


@cache
def _show(address: str, model: str, key: str | None) -> OllamaModelFacts:
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    reply = httpx.post(
        f"{address}/api/show", json={"model": model}, headers=headers, timeout=_PATIENCE_SECONDS
    )
    try:
        return msgspec.json.decode(reply.content, type=OllamaModelFacts)
    except msgspec.DecodeError:
        return OllamaModelFacts()
