"""A skill and its suite, read together: only the suite tells which of the skill's files a run may not see."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from skilleval.project.documents import read_document
from skilleval.project.errors import Finding, UserError
from skilleval.project.files import File
from skilleval.project.paths import Project
from skilleval.skills.entry import SkillEntry
from skilleval.skills.folder import list_files
from skilleval.skills.reader import read_bundle, read_skill
from skilleval.skills.skill import Member, Skill
from skilleval.suites.dialects import UNKNOWN_SHAPE, is_suite, read_dialect
from skilleval.suites.foreign_suites import read_foreign
from skilleval.suites.locate import near_misses, project_suite_files
from skilleval.suites.merging import merge_suites, without_repeats
from skilleval.suites.own_files import read_own_files
from skilleval.suites.place import Place, passed_over
from skilleval.suites.plugin_root import plugin_files
from skilleval.suites.shapes import without_suite_shapes
from skilleval.suites.suite import Case, Suite
from skilleval.suites.suite_files import SuiteFiles
from skilleval.suites.suite_format import format_of
from skilleval.suites.world import Companion


def read_entry(entry: SkillEntry, project: Project | None = None) -> tuple[Skill, Suite]:
    """The suite is empty where there are no eval files. Raises UserError for an invalid skill."""
    skill, suite, outside = read_with_sources(entry, project)
    if project is None:
        return skill, suite
    return skill, replace(suite, outside_inputs=relative_inputs(project, outside))


def read_with_sources(
    entry: SkillEntry, project: Project | None, folder_of: Callable[[str], Path | None] | None = None
) -> tuple[Skill, Suite, set[Path]]:
    """Also each path outside the skill that was looked at. `folder_of` finds a companion by its slug."""
    paths = list_files(entry.folder)
    skill = read_bundle(entry, paths) if entry.members else read_skill(entry.folder, paths)
    files = SuiteFiles(entry, skill, project, folder_of=folder_of)
    suite = _read_suites(entry, files, paths)
    if files.given_in_folders & (secrets := files.secrets | files.suites):
        # A folder was given before it was known to hold a solution or a hidden test.
        files = SuiteFiles(entry, skill, project, secrets, folder_of)
        suite = _read_suites(entry, files, paths)
    skill = _visible(skill, files.folder, files)
    return replace(skill, plugin_files=plugin_files(files)), suite, files.looked_outside


def relative_inputs(project: Project, outside: set[Path]) -> tuple[str, ...]:
    return tuple(sorted(map(Project(project.root.resolve()).relative, outside)))


def parse_suite(data: Any, shown_as: str) -> Suite:
    """A suite held in memory, whose files can only be inline."""
    return without_repeats(_require_suite(data, shown_as, None))


def with_linked(case: Case, linked: tuple[Companion, ...]) -> Case:
    """The case with the siblings that its skill links to, in place of the same skills listed by name."""
    if not linked:
        return case
    by_name = {companion.skill.name: companion for companion in (*case.world.companions, *linked)}
    return replace(
        case, world=replace(case.world, companions=tuple(by_name[name] for name in sorted(by_name)))
    )


def _read_suites(entry: SkillEntry, files: SuiteFiles, paths: list[str]) -> Suite:
    given = _read_project_file(files, entry.slug)
    files.leave_the_project()
    uses_own_cases = not (entry.designed_cases or given.written_cases)
    outside = set(files.looked_outside)
    own = read_own_files(files, paths, strict=uses_own_cases)
    if not uses_own_cases:
        own, files.looked_outside = _without_cases(own, given, entry.designed_cases), outside
    # An author's own queries stand beside a model's, but give way to those of the project's owner.
    if entry.designed_cases or (given.trigger_queries and not given.designed_by):
        own = _without_queries(own)
    suite = without_repeats(merge_suites([given, own, _beside_the_project_file(files, entry.slug, given)]))
    place = Place(files.skill.file_name)
    linked = tuple(files.siblings.linked(place)) if suite.cases else ()
    cases = tuple(with_linked(case, linked) for case in suite.cases)
    return replace(suite, cases=cases, linked=linked, findings=suite.findings + place.findings())


def _visible(skill: Skill, folder: Path, files: SuiteFiles) -> Skill:
    """The skill as a run may see it. A link to a hidden file is hidden too."""
    hidden = {os.fspath(path) for path in (*files.hidden, *files.secrets, *files.suites)}
    below = tuple(f"{path}/" for path in hidden)

    def is_visible(file: File) -> bool:
        path = f"{folder}/{file.path}"
        names = (path, os.path.realpath(path)) if os.path.islink(path) else (path,)
        return not any(name in hidden or name.startswith(below) for name in names)

    members = tuple(
        Member(member.folder, _visible(without_suite_shapes(member.skill), folder / member.folder, files))
        for member in skill.members
    )
    return replace(skill, files=tuple(filter(is_visible, skill.files)), members=members)


def _require_suite(data: Any, shown_as: str, files: SuiteFiles | None) -> Suite:
    if not is_suite(data):
        raise UserError(
            f'{shown_as}: {UNKNOWN_SHAPE}; write {{"evals": [{{"prompt": …, "assertions": […]}}]}}'
        )
    return read_dialect(data, shown_as, files)


def _read_project_file(files: SuiteFiles, slug: str) -> Suite:
    paths = project_suite_files(files.project, slug) if files.project and slug else []
    if not (paths and files.project):
        return Suite()
    shown, *others = map(files.project.relative, paths)
    if others:
        raise UserError(f"{shown} and {others[0]} both hold this skill's cases; keep one")
    if suite_format := format_of(paths[0]):
        return read_foreign(files, paths[0].resolve(), suite_format)
    if paths[0].suffix.lower() == ".csv":
        return Suite()
    files.suites.add(paths[0].resolve())
    return _require_suite(read_document(paths[0], shown), shown, files)


def _beside_the_project_file(files: SuiteFiles, slug: str, given: Suite) -> Suite:
    if not (files.project and slug) or (given.written_cases and not given.designed_by):
        return Suite()
    unread = [
        path for path in near_misses(files.project, slug) if path.resolve() not in files.used | files.suites
    ]
    cure = f"a project's cases are read from one file: evals/{slug}.json, .yaml, or .csv with a prompt column"
    return merge_suites([passed_over(files.project.relative(path), cure) for path in unread])


def _without_cases(own: Suite, given: Suite, wants_designed: bool) -> Suite:
    if wants_designed:
        note = Finding(
            "info", "cases-set-aside", "these cases are not run: the registry asks for designed ones"
        )
    elif given.designed_by:
        cure = f"delete {given.case_files[0]} to run them"
        note = Finding("warning", "designed-instead", f"model-designed cases take the place of these; {cure}")
    else:
        note = Finding(
            "info", "cases-set-aside", f"these cases are not run: {given.case_files[0]} takes their place"
        )
    findings = [finding for finding in own.findings if finding.file not in own.case_files]
    findings += [replace(note, file=name) for name in own.case_files]
    return Suite(trigger_queries=own.trigger_queries, rule_cases=own.rule_cases, findings=tuple(findings))


def _without_queries(own: Suite) -> Suite:
    if not own.trigger_queries:
        return own
    finding = Finding("info", "cases-set-aside", "the skill's own trigger queries give way to the project's")
    return replace(own, trigger_queries=(), findings=(*own.findings, finding))
