"""`limits` and `grants` in models.json: what a run may use, and what it may reach."""

from msgspec import Struct

from skilleval.project.setting_types import Count, Positive


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    """What one run may use. Reaching a limit is a result, not an error."""

    max_turns: Count = 30
    max_seconds: Positive = 600.0
    max_tool_output_chars: Count = 20_000
    max_bytes_written: Count = 20 * 1024 * 1024


class Ceilings(Struct, frozen=True, forbid_unknown_fields=True):
    """The most that a case's own `limits` may ask for."""

    max_turns: Count = 200
    max_seconds: Positive = 3600.0


class Grants(Struct, frozen=True, forbid_unknown_fields=True):
    """What one skill's sandbox may reach, in every arm."""

    network: bool = False
    env: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    install: bool = False
    """Lets a fetched skill's packages and images be installed."""
