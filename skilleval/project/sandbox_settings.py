"""`limits` and `grants` in models.json: what a run may use, and what it may reach."""

from typing import Annotated

from msgspec import Meta, Struct, structs

from skilleval.project.setting_types import Count, Positive

_ALWAYS_IN_KEY = ("max_turns", "max_seconds", "max_tool_output_chars", "max_bytes_written")


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    """What one run may use. Reaching a limit is a result, not an error."""

    max_turns: Count = 30
    max_seconds: Positive = 600.0
    max_tool_output_chars: Count = 20_000
    max_bytes_written: Count = 20 * 1024 * 1024
    max_container_bytes: Count = 256 * 1024 * 1024
    """Takes the place of `max_bytes_written` in a case's own container, where a run may install things."""
    max_memory_bytes: Annotated[int, Meta(ge=32 * 1024 * 1024)] = 2 * 1024 * 1024 * 1024
    max_processes: Annotated[int, Meta(ge=16)] = 256
    max_shared_memory_bytes: Count = 256 * 1024 * 1024
    max_folder_depth: Annotated[int, Meta(ge=1, le=200)] = 100

    @property
    def in_key(self) -> dict[str, object]:
        """For a run's key. A limit that stored runs were made without counts only once it is changed."""
        values = structs.asdict(self).items()
        return {
            name: value for name, value in values if name in _ALWAYS_IN_KEY or value != getattr(_USUAL, name)
        }


_USUAL = Limits()


class Ceilings(Struct, frozen=True, forbid_unknown_fields=True):
    """The most that a case's own `limits` may ask for."""

    max_turns: Count = 200
    max_seconds: Positive = 3600.0
    max_memory_bytes: Count = 8 * 1024 * 1024 * 1024


class Grants(Struct, frozen=True, forbid_unknown_fields=True):
    """What one skill's sandbox may reach, in every arm."""

    network: bool = False
    env: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    install: bool = False
    """Lets a fetched skill's packages and images be installed."""
