"""Pre-flight for every skill under some paths, with no project needed."""

import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from skilleval.preflight.inspect import invalid_preflight, run_preflight
from skilleval.preflight.report import Preflight
from skilleval.project.errors import Finding, UserError
from skilleval.project.paths import Project
from skilleval.project.records import FORMAT
from skilleval.skills.discovery import is_skill_file, skill_name
from skilleval.skills.entry import SkillEntry
from skilleval.suites.formats.assigning import describe_leftover
from skilleval.suites.formats.listing import FoundSkills, listing_under, project_listing
from skilleval.suites.formats.survey import repository_around
from skilleval.suites.reader import read_entry

# Starting a process costs about as much as linting this many skills.
_SKILLS_PER_PROCESS = 100


class LintReport(Struct, frozen=True):
    skills: tuple[Preflight, ...]
    """Bundles too."""
    findings: tuple[Finding, ...] = ()
    """About the tasks of other tools' suites that go to no skill."""
    format: int = FORMAT


class _Target(Struct, frozen=True):
    entry: SkillEntry
    project: Project | None = None


def lint(paths: Sequence[Path]) -> LintReport:
    """A skill that lies in a project is read with the cases and the tier that the project gives it."""
    targets: dict[tuple[str, tuple[Path, ...]], _Target] = {}
    findings: list[Finding] = []
    for path in paths:
        top = path.parent if path.is_file() and is_skill_file(path.name) else path
        found, project = _listing(top), _project_around(top)
        own = project_listing(project) if project else FoundSkills()
        listed = {_identity(entry): entry for entry in own.entries}
        shipped = [
            SkillEntry(folder.name, top / os.path.relpath(folder, top.resolve()), "")
            for folder in found.shipped
        ]
        for entry in (*found.entries, *shipped):
            known = listed.get(_identity(entry))
            shown = _shown(top / entry.source if entry.source else entry.folder, top)
            targets.setdefault(
                _identity(entry), _Target(replace(known or entry, source=shown), project if known else None)
            )
        claimed = {start for entry in own.entries for start in entry.suite_files} - {
            each.start for each in own.leftovers
        }
        root = project.root if project else repository_around(top.resolve())
        findings += [
            each
            for left in found.leftovers
            if left.start not in claimed
            for each in describe_leftover(left, root)
        ]
    return LintReport(_lint_all(list(targets.values())), tuple(dict.fromkeys(findings)))


def _lint_all(targets: Sequence[_Target]) -> tuple[Preflight, ...]:
    processes = min(os.cpu_count() or 1, len(targets) // _SKILLS_PER_PROCESS)
    if processes < 2:
        return tuple(map(_lint_one, targets))
    with ProcessPoolExecutor(processes) as pool:
        return tuple(pool.map(_lint_one, targets, chunksize=25))


def _identity(entry: SkillEntry) -> tuple[str, tuple[Path, ...]]:
    return os.path.realpath(entry.folder), entry.members


def _listing(top: Path) -> FoundSkills:
    if not top.is_dir():
        cause = "not a folder or a SKILL.md" if top.exists() else "no such folder"
        raise UserError(f"{top}: {cause}; name a skill's folder, or any folder above it")
    found = listing_under(top)
    if not (found.entries or found.leftovers):
        raise UserError(f"{top}: no SKILL.md here or below, outside generated and git-ignored folders")
    return replace(found, entries=tuple(sorted(found.entries, key=lambda entry: Path(entry.source).parts)))


def _project_around(top: Path) -> Project | None:
    start = top.resolve()
    projects = (Project(folder) for folder in (start, *start.parents))
    return next(
        (p for p in projects if os.path.isfile(p.root / "dodo.py") and os.path.isfile(p.settings_file)), None
    )


def _shown(folder: Path, top: Path) -> str:
    """As typed, except that a report never holds an absolute path."""
    if not folder.is_absolute():
        return folder.as_posix()
    here = Path.cwd()
    return folder.relative_to(here if top.is_relative_to(here) else top.parent).as_posix()


def _lint_one(target: _Target) -> Preflight:
    entry = target.entry
    try:
        skill, suite = read_entry(entry, target.project)
    except UserError as error:
        return invalid_preflight(
            entry.source, entry.slug if entry.members else skill_name(entry.folder.resolve()), str(error)
        )
    return run_preflight(entry.source, skill, suite, tier=entry.tier, folder=entry.folder)
