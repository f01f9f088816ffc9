"""Where a project's skill is."""

from pathlib import Path

from msgspec import Struct


class SuiteShare(Struct, frozen=True):
    """One skill's part of another tool's suite, which may test several."""

    tasks: tuple[str, ...] = ()
    """The keys of the tasks that are its cases."""
    queries: tuple[tuple[str, bool], ...] = ()
    """Prompts, each with whether it should load the skill."""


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
    members: tuple[Path, ...] = ()
    """Of a bundle: its skills' folders. `folder` is then a plugin's root, or else just holds them."""
    suite_files: tuple[Path, ...] = ()
    """Where the suites start that were found outside its folder and are its own, wholly or in part."""
    shares: tuple[SuiteShare | None, ...] = ()
    """For each of `suite_files`, its part of that suite. None is all of it."""
    suites_digest: str = ""
    """Changes with the files that say what those suites' tasks are."""
    repository: Path | None = None
    """The folder that its suites may read from."""
    group: str | None = None
    """Of a Harbor task: the folder of tasks, which has one overall gain."""
