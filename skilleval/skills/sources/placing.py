"""Giving each of the registry's sources a folder on this machine."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from skilleval.project.paths import Project
from skilleval.project.records import write_record
from skilleval.skills.sources.lock import Lock, copy_folder, read_lock
from skilleval.skills.sources.source import Source


class Placed(Struct, frozen=True):
    """Where a skill is on this machine, or why it is not."""

    folder: Path
    shown: str
    problem: str | None = None


def place_sources(project: Project, sources: Mapping[str, Source], offline: bool) -> dict[str, Placed]:
    """A local folder for each source, by slug, fetching and pinning those that have none."""
    locked = read_lock(project.lock_file).skills
    pins = {slug: pin for slug, pin in locked.items() if slug in sources and pin.request == sources[slug].key}
    absent = {
        slug: source
        for slug, source in sources.items()
        if slug not in pins or not copy_folder(project, slug, pins[slug].digest).is_dir()
    }
    problems: dict[str, str] = {}
    if absent:
        # Imported here because it brings httpx, which a build with nothing to fetch should not pay for.
        from skilleval.skills.sources.fetching import fetch_sources

        fetched, problems = fetch_sources(project, absent, pins, offline)
        pins |= fetched
    if pins != locked:
        write_record(project.lock_file, Lock(dict(sorted(pins.items()))))
    return {
        slug: Placed(
            copy_folder(project, slug, pins[slug].digest if slug in pins else "unfetched"),
            source.shown,
            problems.get(slug),
        )
        for slug, source in sources.items()
    }
