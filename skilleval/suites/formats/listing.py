"""What there is to measure: skills and bundles, each with the suites that lie outside it."""

import os
import posixpath
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from skilleval.project.errors import UserError
from skilleval.project.files import digest_value
from skilleval.project.paths import Project, safe_name
from skilleval.project.terminal import warn
from skilleval.skills.discovery import choose_slugs, is_skill_file, name_parts
from skilleval.skills.entry import SkillEntry, SuiteShare
from skilleval.skills.registry import Registered, Registry, place_registered, read_registry
from skilleval.suites.formats.assigning import Handed, Leftover, describe_leftover
from skilleval.suites.formats.owners import Owner
from skilleval.suites.formats.plugins import is_plugin
from skilleval.suites.formats.survey import Survey, repository_around, survey

_MOST_WARNINGS = 3


class FoundSkills(Struct, frozen=True):
    entries: tuple[SkillEntry, ...] = ()
    leftovers: tuple[Leftover, ...] = ()
    shipped: tuple[Path, ...] = ()
    """The skills that Harbor tasks ship, which are measured only with their task."""


def list_skills(project: Project, offline: bool = False) -> list[SkillEntry]:
    """A source with no copy is fetched. A skill that cannot be had is listed with its `problem`."""
    return _with_warnings(project_listing(project, fetch=True, offline=offline), project.root.resolve())


def entries_under(path: Path) -> list[SkillEntry]:
    """The skills and bundles at or below a folder, with their suites from anywhere in its repository."""
    listing = listing_under(path) if path.is_dir() else FoundSkills()
    entries = _with_warnings(listing, repository_around(path.resolve()))
    if not entries:
        raise UserError(f"{path}: no SKILL.md here or below; name a skill's folder, or any folder above it")
    shown = Path(path.resolve().name) if path.is_absolute() else path
    return [replace(entry, source=posixpath.normpath((shown / entry.source).as_posix())) for entry in entries]


def _with_warnings(listing: FoundSkills, root: Path) -> list[SkillEntry]:
    findings = [describe_leftover(left, root)[0] for left in listing.leftovers[:_MOST_WARNINGS]]
    for finding in findings:
        warn(f"{finding.file}: {finding.message}")
    if more := len(listing.leftovers) - len(findings):
        warn(f"{more} more suites go to no skill; `skilleval lint .` lists them")
    return list(listing.entries)


def listing_under(path: Path) -> FoundSkills:
    top = path.resolve()
    found = survey(repository_around(top), also=top)
    owners = [owner for owner in found.owners if _place(owner, found).is_relative_to(top)]
    # The folder of one suite, or of one of a task's skills, stands for whoever that is measured as.
    owners = owners or [
        owner
        for owner in found.owners
        if any(start.is_relative_to(top) for start in found.handout.shares.get(owner, ()))
        or (owner.task and top.is_relative_to(owner.task))
    ]
    leftovers = [each for each in found.handout.leftovers if each.start.is_relative_to(top)]
    shipped = [member for owner in owners if owner.task for member in owner.members]
    return FoundSkills(tuple(_entries(owners, found, path, top)), tuple(leftovers), tuple(shipped))


def project_listing(project: Project, fetch: bool = False, offline: bool = False) -> FoundSkills:
    """Without `fetch`, only the skills that need no fetching, and nothing is written."""
    registry = read_registry(project) if project.registry_file.exists() else Registry(discover=(".",))
    root = project.root.resolve()
    listed = place_registered(project, registry, fetch, offline)
    cache = project.build_state / "suites.index" if fetch else None
    searched = [Path(os.path.normpath(root / name)) for name in registry.discover]
    if missing := [
        name for name, folder in zip(registry.discover, searched, strict=True) if not folder.is_dir()
    ]:
        raise UserError(f'evals/skill-registry.json: no folder "{missing[0]}"; correct it under "discover"')
    places = {skill.slug: entry.folder.resolve() for skill, entry in listed}
    claims = {(root / name).resolve(): places[skill.slug] for skill, _ in listed for name in skill.suites}
    local = [places[skill.slug] for skill, entry in listed if not (entry.fetched or entry.problem)]
    tops = [*searched, root] if local or searched else []
    found = survey(Path(os.path.commonpath(tops or [root])), tops, local, claims, root, cache)
    entries = [
        each
        for skill, entry in listed
        for each in _registered(skill, entry, places[skill.slug], found, cache)
    ]
    taken = (
        {place for entry in entries for place in [(entry.folder.resolve(), entry.members)]}
        if searched
        else set()
    )
    owners = [
        owner
        for owner in found.owners
        if (owner.folder, owner.members) not in taken and _is_within(_place(owner, found), searched)
    ]
    entries += _entries(owners, found, project.root, root, [entry.slug for entry in entries])
    shipped = [member for entry in entries if entry.group for member in entry.members]
    return FoundSkills(tuple(entries), tuple(found.handout.leftovers), tuple(shipped))


def _place(owner: Owner, found: Survey) -> Path:
    """Where it was found, which for a linked skill is the link."""
    return owner.task or found.linked.get(owner.folder, owner.folder)


def _is_within(folder: Path, tops: Sequence[Path]) -> bool:
    return f"{folder}{os.sep}".startswith(tuple(os.path.join(top, "") for top in tops))


def _registered(
    skill: Registered, entry: SkillEntry, place: Path, found: Survey, cache: Path | None
) -> list[SkillEntry]:
    """A folder with no SKILL.md of its own stands for the bundles in it: a plugin, a task or many tasks."""
    if entry.problem:
        return [entry]
    if os.path.isfile(f"{place}/SKILL.md") or any(map(is_skill_file, os.listdir(place))):
        return [entry if entry.fetched else _with_suites(entry, Owner(place), found)]
    if entry.fetched or not place.is_relative_to(found.root):
        found = survey(place, cache=cache)
    inside = [owner for owner in found.owners if (owner.task or owner.folder).is_relative_to(place)]
    owners = [owner for owner in inside if owner.members] or [
        each for each in inside if each in found.handout.shares
    ]
    rows = _entries(owners, found, entry.folder, place)
    return [
        replace(
            row,
            slug=safe_name(f"{skill.slug}-{row.slug}") if len(rows) > 1 else skill.slug,
            source=entry.source if len(rows) == 1 else f"{entry.source}/{row.source}",
            group=row.group
            and (skill.slug if len(rows) > 1 or entry.fetched else os.path.dirname(entry.source) or "."),
            fetched=entry.fetched,
            designed_cases=entry.designed_cases,
            tier=entry.tier,
        )
        for row in rows
    ] or [entry]


def _entries(
    owners: Sequence[Owner], found: Survey, typed: Path, top: Path, taken: Sequence[str] = ()
) -> list[SkillEntry]:
    """Folders are given from `typed`, which is how `top` was written."""
    start = len(os.path.join(top, ""))

    def shown(folder: Path) -> str:
        text = str(found.linked.get(folder, folder))
        inside = text[start:] if text.startswith(os.path.join(top, "")) else os.path.relpath(text, top)
        return inside.replace(os.sep, "/")

    sources = [shown(owner.task or owner.folder) for owner in owners]
    names = [name_parts(source, top) for source in sources]
    slugs = _slugs(owners, names, taken)
    entries = [
        _with_suites(
            SkillEntry(
                slug,
                typed / shown(owner.folder),
                source,
                members=owner.members,
                group=(os.path.dirname(source) or top.name) if owner.task else None,
            ),
            owner,
            found,
        )
        for owner, slug, source in zip(owners, slugs, sources, strict=True)
    ]
    return sorted(entries, key=lambda entry: entry.slug)


def _slugs(owners: Sequence[Owner], names: Sequence[list[str]], taken: Sequence[str]) -> list[str]:
    """Skills are named first, so that a bundle's arrival renames none of them."""
    slugs: dict[int, str] = {}
    for of_bundles in (False, True):
        paths = {at: names[at] for at, owner in enumerate(owners) if bool(owner.members) == of_bundles}
        for at, path in paths.items():
            owner = owners[at]
            if owner.members and not (owner.task or is_plugin(owner.folder)):
                first, *others = (member.name for member in owner.members)
                rest = others if len(others) < 3 else [f"{len(others)}-more"]
                paths[at] = [*path, "-and-".join([first, *rest])]
        slugs |= zip(paths, choose_slugs(list(paths.values()), [*taken, *slugs.values()]), strict=True)
    return [slugs[at] for at in range(len(owners))]


def _with_suites(entry: SkillEntry, owner: Owner, found: Survey) -> SkillEntry:
    handed: Mapping[Path, Handed] = found.handout.shares.get(owner, {})
    shares = tuple(SuiteShare(tuple(each.tasks), tuple(each.queries)) for each in handed.values())
    others = tuple(found.unread_claims.get(owner.folder, ()))
    return replace(
        entry,
        suite_files=(*handed, *others),
        shares=(*shares, *(None for _ in others)),
        suites_digest=digest_value(
            [shares, [found.suites[start].digest for start in handed], [path.name for path in others]]
        )[:24]
        if handed or others
        else "",
        repository=found.root,
    )
