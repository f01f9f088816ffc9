"""From the path of a skill to a session, in its project or with none."""

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from skilleval.pipeline.session import Session
from skilleval.project.errors import UserError, did_you_mean
from skilleval.project.files import write_file
from skilleval.project.options import Options
from skilleval.project.paths import RESULTS_FOLDER, Project, enclosing_project, safe_name
from skilleval.project.settings import LOCAL_MODEL, Settings, read_settings
from skilleval.project.terminal import warn
from skilleval.skills.entry import SkillEntry
from skilleval.suites.formats.listing import entries_under, list_skills


@dataclass(frozen=True)
class SkillRequest:
    skill: Path
    """A skill's folder, its SKILL.md, a folder of skills, or a slug of the project."""
    options: Options
    project: Path | None = None
    """By default the one that the current folder is in, or else `.skilleval`."""
    judge: str | None = None
    api_base: str | None = None
    """The endpoint of the judge and of the models in `options`."""


def find_entries(request: SkillRequest) -> tuple[Project, list[SkillEntry], list[SkillEntry]]:
    """The project, all its skills, and those asked for, which are among them from here on."""
    project = Project(request.project) if request.project else enclosing_project() or Project(RESULTS_FOLDER)
    listed = list_skills(project, request.options.offline) if project.exists() else []
    if not request.skill.exists():
        by_slug = {entry.slug: entry for entry in listed}
        if (slug := request.skill.as_posix()) not in by_slug:
            raise UserError(f"{slug}: no such folder{did_you_mean(request.skill.name, by_slug)}")
        return project, listed, [by_slug[slug]]
    folder = request.skill.parent if request.skill.is_file() else request.skill
    by_place, asked = {_place(entry): entry for entry in listed}, []
    own = by_place.get((folder.resolve(), ()))
    for found in [own] if own else entries_under(folder):
        if not (entry := by_place.get(_place(found))):
            listed.append(entry := _unlisted(found, taken={entry.slug for entry in listed}))
        asked.append(entry)
    if not asked:
        raise UserError(f"{folder}: no SKILL.md here or below; name a skill's folder")
    return project, listed, asked


def open_session(request: SkillRequest, alone: bool = False) -> tuple[Session, list[str]]:
    """With the slugs asked for. `alone` leaves the other skills unread, which only triggers need."""
    project, listed, asked = find_entries(request)
    settings = read_settings(project) if project.exists() else Settings(execution_models=(LOCAL_MODEL,))
    if not (project.exists() or request.project) and (holder := enclosing_project(request.skill)):
        # It is not taken unasked, since a stranger's models.json can name any endpoint or command.
        warn(f"The project around this skill is not used. For its cases and store, add --out {holder.root}")
    is_new = not project.root.exists()
    session = Session(project, _with_models(settings, request), request.options, asked if alone else listed)
    if is_new:
        write_file(project.root / ".gitignore", "*\n")
    return session, [entry.slug for entry in asked]


def only_one(asked: list[SkillEntry], request: SkillRequest) -> SkillEntry:
    """A plugin's folder holds several skills, and stands for the plugin."""
    named = [entry for entry in asked if entry.folder.resolve() == request.skill.resolve()] or asked
    if len(named) != 1:
        raise UserError(f"{request.skill}: {len(named)} skills are here; name the folder of one")
    return named[0]


def _place(entry: SkillEntry) -> tuple[Path, tuple[Path, ...]]:
    return entry.folder.resolve(), entry.members


def _unlisted(entry: SkillEntry, taken: set[str]) -> SkillEntry:
    slug = safe_name(entry.slug)
    while slug in taken:
        slug += "-2"
    return replace(entry, slug=slug)


def _with_models(settings: Settings, request: SkillRequest) -> Settings:
    if request.judge:
        settings = replace(settings, judge_model=request.judge)
    if request.api_base:
        given = dict(settings.model_settings)
        for name in filter(None, [*request.options.model, request.judge]):
            given[name] = given.get(name, {}) | {"api_base": request.api_base}
        settings = replace(settings, model_settings=given)
    return settings
