"""One entry of `model_settings` in models.json, and each provider's defaults."""

from functools import cache
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from skilleval.project.setting_types import Amount, Count, Positive

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

AGENT_PROGRAMS = ("claude-code", "codex", "opencode", "command")
LIMIT_PARAMETERS = ("max_completion_tokens", "max_tokens")
# No plug-in can take these names, which spares most builds the search for plug-ins.
_COMMON_PROVIDERS = (
    "",
    "local",
    "openai",
    "anthropic",
    "google",
    "gemini",
    "ollama",
    "ollama_chat",
    "openrouter",
)


@cache
def plugged_agents() -> dict[str, "EntryPoint"]:
    """Other packages' agents, by the provider name that selects each."""
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group="skilleval.agents")}


class ModelSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """One model. Get it from `Settings.model`, which fills in the name and the provider's defaults."""

    name: str = ""
    api_base: str | None = None
    api_key_env: str | None = None
    tools: bool = True
    images: bool | None = None
    """Whether it can be shown images. Left out, litellm's table decides, and an unlisted model cannot."""
    temperature: Amount | None = None
    max_tokens: Count | None = None
    """For each reply. Left out, only the model's own limit holds."""
    context_tokens: Count | None = None
    extra_params: dict[str, Any] = {}
    timeout_seconds: Positive = 600.0
    concurrency: Count | None = None
    requests_per_minute: Positive | None = None
    weight: Positive = 1.0
    input_usd_per_mtok: Amount | None = None
    output_usd_per_mtok: Amount | None = None
    command: tuple[str, ...] = ()
    """The program behind `command/<name>`, or where an agent CLI is installed."""
    allow_unconfined: bool = False
    """Lets an agent CLI run although its shell cannot be kept from the key."""
    login: bool | str = False
    """Runs an agent CLI on a subscription: true for Claude Code's token, or the path of Codex's auth.json."""

    @property
    def provider(self) -> str:
        return self.name.partition("/")[0] if "/" in self.name else ""

    @property
    def reply_tokens(self) -> int:
        """The room to allow for one reply, in estimates and when filling a context.

        It is also in every key, so these figures, which were once the default limits, must not change.
        """
        return self.max_tokens or (256 if self.is_local else 4096)

    @property
    def reply_limit(self) -> int | None:
        """The limit that the user set, if any."""
        limits = [*map(self.extra_params.get, LIMIT_PARAMETERS), self.max_tokens]
        return next((limit for limit in limits if isinstance(limit, int)), None)

    @property
    def is_ollama(self) -> bool:
        return self.provider.startswith("ollama")

    @property
    def is_local(self) -> bool:
        return self.provider == "local"

    @property
    def only_executes(self) -> bool:
        """Whether it is a program that cannot also be asked, as a judge is."""
        return self.is_program and self.provider not in ("claude-code", "codex")

    @property
    def is_program(self) -> bool:
        """Whether this is an agent CLI, the user's own program or another package's agent."""
        provider = self.provider
        return provider in AGENT_PROGRAMS or (
            provider not in _COMMON_PROVIDERS and provider in plugged_agents()
        )


_OLLAMA = {"context_tokens": 32_768, "concurrency": 1, "input_usd_per_mtok": 0.0, "output_usd_per_mtok": 0.0}
PROVIDER_DEFAULTS: dict[str, dict[str, Any]] = {
    "local": {
        "tools": False,
        "temperature": 0.7,
        "input_usd_per_mtok": 0.0,
        "output_usd_per_mtok": 0.0,
    },
    "ollama": _OLLAMA,
    "ollama_chat": _OLLAMA,
}
