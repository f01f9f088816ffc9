"""A project's skills: those in `evals/skill-registry.json`, or else every one that it holds."""

import os
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from skilleval.project.documents import read_document
from skilleval.project.errors import UserError
from skilleval.project.paths import Project, safe_name
from skilleval.project.records import FORMAT
from skilleval.project.setting_types import Name
from skilleval.project.validation import validated
from skilleval.skills.discovery import (
    RESERVED_SLUGS,
    choose_slugs,
    is_skill_file,
    name_parts,
    walk_tree,
)
from skilleval.skills.entry import SkillEntry
from skilleval.skills.sources.placing import Placed, place_sources
from skilleval.skills.sources.source import Source

_SHOWN = "evals/skill-registry.json"
_PLACES = ("path", "git", "archive", "clawhub")
_ONLY_WITH = {"ref": ("git",), "subdir": ("git", "archive"), "version": ("clawhub",)}


class Registered(Struct, frozen=True, forbid_unknown_fields=True):
    """One skill, with exactly one of `path`, `git`, `archive` and `clawhub`."""

    slug: Name
    path: Name | None = None
    git: Name | None = None
    ref: Name | None = None
    archive: Name | None = None
    subdir: str | None = None
    clawhub: Name | None = None
    version: Name | None = None
    cases: Literal["own", "designed"] = "own"
    tier: Name | None = None
    suites: tuple[Name, ...] = ()
    """Other tools' suites that are this skill's: files, or folders of them, from the project's root."""

    @property
    def source(self) -> Source | None:
        if self.git:
            return Source("git", self.git, self.ref or "", self.subdir or "")
        if self.archive:
            return Source("archive", self.archive, subdir=self.subdir or "")
        return Source("clawhub", self.clawhub, self.version or "") if self.clawhub else None


class Registry(Struct, frozen=True, forbid_unknown_fields=True):
    skills: tuple[Registered, ...] = ()
    discover: tuple[Name, ...] = ()
    """Folders, from the project's root, in which every skill that is not listed is found by looking."""
    schema: str | None = field(default=None, name="$schema")
    format: Annotated[int, Meta(le=FORMAT)] = FORMAT


def local_folders(project: Project) -> dict[str, Path]:
    """By slug, the single skills that need no fetching, found with no look at any suite."""
    registry = read_registry(project) if project.registry_file.exists() else Registry(discover=(".",))
    folders = {skill.slug: _local(project, skill.path).folder for skill in registry.skills if skill.path}
    root, listed = project.root.resolve(), {folder.resolve() for folder in folders.values()}
    trees = [walk_tree(Path(os.path.normpath(root / name)), root, known=listed) for name in registry.discover]
    found = [Path(folder) for tree in trees for folder in (*tree.skills, *tree.links)]
    slugs = choose_slugs([name_parts(os.path.relpath(folder, root), root) for folder in found], list(folders))
    return dict(zip(slugs, found, strict=True)) | folders


def place_registered(
    project: Project, registry: Registry, fetch: bool, offline: bool
) -> list[tuple[Registered, SkillEntry]]:
    """Without `fetch`, only those with a path. A skill that cannot be had has its `problem`."""
    skills = [skill for skill in registry.skills if fetch or skill.path]
    sources = {skill.slug: source for skill in skills if (source := skill.source)}
    placed = place_sources(project, sources, offline) if fetch and project.registry_file.exists() else {}
    return [
        (skill, _entry(skill, placed.get(skill.slug) or _local(project, skill.path or "")))
        for skill in skills
    ]


def read_registry(project: Project) -> Registry:
    document = read_document(project.registry_file, _SHOWN)
    registry = validated(document, Registry, _SHOWN)
    if not (registry.discover or (isinstance(document, dict) and "skills" in document)):
        raise UserError(f'{_SHOWN}: give "skills", "discover" or both')
    seen: set[str] = set()
    for skill in registry.skills:
        if mistake := _slug_mistake(skill.slug, seen) or _source_mistake(skill):
            raise UserError(f'{_SHOWN}, skill "{skill.slug}": {mistake}')
        seen.add(skill.slug.casefold())
    return registry


def _slug_mistake(slug: str, seen: set[str]) -> str | None:
    if slug != safe_name(slug):
        return f'a slug names folders and tasks, so it has to be plain; use "{safe_name(slug)}"'
    if slug.casefold() in RESERVED_SLUGS:
        return f"evals/{slug}.json is one of the project's own files; choose another slug"
    return "the slug is used twice; give each skill its own" if slug.casefold() in seen else None


def _source_mistake(skill: Registered) -> str | None:
    given = [key for key in _PLACES if getattr(skill, key)]
    if len(given) != 1:
        return f"give exactly one of {', '.join(_PLACES)}"
    for key, owners in _ONLY_WITH.items():
        if getattr(skill, key) and given[0] not in owners:
            return f'"{key}" goes with {" or ".join(owners)}, not with {given[0]}; remove it'
    return None


def _local(project: Project, written: str) -> Placed:
    path = os.path.normpath(os.path.join(project.root, os.path.expanduser(written)))
    if is_skill_file(os.path.basename(path)) and not os.path.isdir(path):
        path = os.path.dirname(path)
    shown = _relative(project, path)
    problem = None if os.path.isdir(path) else f'{_SHOWN}: no folder "{shown}"; correct its "path"'
    return Placed(Path(path), shown, problem)


def _relative(project: Project, path: str) -> str:
    # Project.relative is the general case, and too slow to call for each of a thousand skills.
    inside = path.removeprefix(os.path.join(project.root, ""))
    return inside.replace(os.sep, "/") if inside != path else project.relative(Path(path))


def _entry(skill: Registered, placed: Placed) -> SkillEntry:
    return SkillEntry(
        slug=skill.slug,
        folder=placed.folder,
        source=placed.shown,
        fetched=skill.path is None,
        designed_cases=skill.cases == "designed",
        tier=skill.tier,
        problem=placed.problem,
    )
