"""Pre-flight for every skill under some paths, with no project needed."""

import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from skilleval.preflight.inspect import invalid_preflight, run_preflight
from skilleval.preflight.report import Preflight
from skilleval.project.errors import UserError
from skilleval.project.paths import Project
from skilleval.project.records import FORMAT
from skilleval.skills.discovery import find_skills, is_skill_file
from skilleval.skills.entry import SkillEntry
from skilleval.skills.reader import read_skill
from skilleval.skills.registry import list_local_skills
from skilleval.suites.reader import read_suite

# Starting a process costs about as much as linting this many skills.
_SKILLS_PER_PROCESS = 100


class LintReport(Struct, frozen=True):
    skills: tuple[Preflight, ...]
    format: int = FORMAT


class _Target(Struct, frozen=True):
    entry: SkillEntry
    project: Project | None = None


def lint(paths: Sequence[Path]) -> LintReport:
    """A skill that lies in a project is read with the cases and the tier that the project gives it."""
    targets: dict[str, _Target] = {}
    for path in paths:
        top = path.parent if path.is_file() and is_skill_file(path.name) else path
        folders = _skill_folders(top)
        project = _project_around(top)
        listed = (
            {os.path.realpath(entry.folder): entry for entry in list_local_skills(project)} if project else {}
        )
        for folder in folders:
            real, shown = os.path.realpath(folder), _shown(folder, top)
            if entry := listed.get(real):
                targets.setdefault(real, _Target(replace(entry, source=shown), project))
            else:
                targets.setdefault(real, _Target(SkillEntry(os.path.basename(real), folder, shown)))
    processes = min(os.cpu_count() or 1, len(targets) // _SKILLS_PER_PROCESS)
    if processes < 2:
        return LintReport(tuple(map(_lint_one, targets.values())))
    with ProcessPoolExecutor(processes) as pool:
        return LintReport(tuple(pool.map(_lint_one, targets.values(), chunksize=25)))


def _skill_folders(top: Path) -> list[Path]:
    if not top.is_dir():
        cause = "not a folder or a SKILL.md" if top.exists() else "no such folder"
        raise UserError(f"{top}: {cause}; name a skill's folder, or any folder above it")
    if folders := find_skills(top):
        return folders
    raise UserError(f"{top}: no SKILL.md here or below, outside generated and git-ignored folders")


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
    name = entry.folder.name
    try:
        skill = read_skill(entry.folder)
        name = skill.name
        suite = read_suite(entry.folder, target.project, entry.slug, own_cases=not entry.designed_cases)
    except UserError as error:
        return invalid_preflight(entry.source, name or entry.slug, str(error))
    return run_preflight(entry.source, skill, suite, tier=entry.tier, folder=entry.folder)
