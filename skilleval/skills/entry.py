"""Where a project's skill is."""

from pathlib import Path

from msgspec import Struct


class SkillEntry(Struct, frozen=True):
    slug: str
    """Unique in the project, and unchanged by `safe_name`."""
    folder: Path
    source: str
    """Where it came from, for the card: a path relative to the project, or an address with no credential."""
    fetched: bool = False
    """Whether it came from git, an archive or ClawHub."""
    designed_cases: bool = False
    """Whether the skill's own cases are set aside."""
    tier: str | None = None
    problem: str | None = None
    """Why it cannot be read, such as a failed fetch."""
