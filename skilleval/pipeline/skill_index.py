"""The little that must be known of each skill to name its tasks, without parsing unchanged skills."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from skilleval.execution.skill_menu import Listing, listing_of
from skilleval.project.errors import UserError
from skilleval.project.file_digests import FileDigests, engine_digest
from skilleval.project.files import digest_value, write_file
from skilleval.project.paths import Project, Workspace
from skilleval.project.records import FORMAT
from skilleval.skills.entry import SkillEntry
from skilleval.skills.folder import list_files
from skilleval.suites.locate import project_suite_files


class Facts(Struct, frozen=True, omit_defaults=True):
    inputs: str = ""
    """A digest of what these facts were read from."""
    readable: bool = False
    name: str = ""
    description: str = ""
    listing: Listing | None = None
    execution_models: tuple[str, ...] = ()
    judge_model: str | None = None
    needs_cases: bool = False
    has_triggers: bool = False
    outside_inputs: tuple[str, ...] = ()


class _FactsFile(Struct, frozen=True):
    skills: dict[str, Facts]
    format: int = FORMAT


@dataclass(slots=True)
class IndexedSkill:
    entry: SkillEntry
    position: int
    """In the registry. Earlier skills go first."""
    workspace: Workspace
    facts: Facts
    sources: list[str]
    """Every file that the skill and its cases are read from."""

    @property
    def slug(self) -> str:
        return self.entry.slug

    @property
    def origin(self) -> object:
        return [repr(self.entry), self.facts.readable]

    @property
    def named_sources(self) -> list[str]:
        """Those that doit may print. A stranger's file name could drive the terminal."""
        return list(filter(str.isprintable, self.sources))


def _own_sources(project: Project, entry: SkillEntry) -> list[str]:
    suites = [str(path) for path in project_suite_files(project, entry.slug)]
    if entry.problem:
        return suites
    prefix = "" if (folder := str(entry.folder)) == "." else f"{folder}/"
    return [prefix + name for name in list_files(entry.folder)] + suites


def _outside_sources(project: Project, facts: Facts) -> list[str]:
    found = []
    for path in (str(project.root / name) for name in facts.outside_inputs):
        found += [path] if os.path.isfile(path) else []
        found += [os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names]
    return found


def _read_facts(project: Project, entry: SkillEntry) -> Facts:
    from skilleval.pipeline.loaded_skill import read_sources

    try:
        skill, suite = read_sources(project, entry)
    except UserError:
        return Facts()
    return Facts(
        readable=True,
        name=skill.name,
        description=skill.description,
        listing=listing_of(entry.slug, skill),
        execution_models=suite.execution_models,
        judge_model=suite.judge_model,
        needs_cases=not (
            suite.cases or suite.skipped or entry.members or project_suite_files(project, entry.slug)
        ),
        has_triggers=bool(suite.trigger_queries),
        outside_inputs=suite.outside_inputs,
    )


def index_skill(
    project: Project, entry: SkillEntry, position: int, file_digests: FileDigests, known: Facts | None
) -> IndexedSkill:
    try:
        own = _own_sources(project, entry)
        problem = entry.problem
    except (UserError, OSError) as error:
        own, problem = [], str(error)

    def inputs(facts: Facts) -> str:
        digests = [(path, file_digests.source(path)) for path in (*own, *_outside_sources(project, facts))]
        return digest_value([engine_digest(), repr(entry), problem, digests])[:24]

    # The digests are taken before the reading, so that an edit meanwhile shows next time.
    facts = known or Facts()
    if facts.inputs != inputs(facts):
        facts = _read_facts(project, entry)
        facts = replace(facts, inputs=inputs(facts))
    sources = own + _outside_sources(project, facts)
    return IndexedSkill(entry, position, project.workspace(entry.slug), facts, sources)


def load_index(
    project: Project, entries: Sequence[SkillEntry], file_digests: FileDigests
) -> dict[str, IndexedSkill]:
    cache = project.build_state / "skill-index.json"
    known: dict[str, Facts] = {}
    with suppress(OSError, ValueError, msgspec.DecodeError):
        known = msgspec.json.decode(cache.read_bytes(), type=_FactsFile).skills
    index = {
        entry.slug: index_skill(project, entry, position, file_digests, known.get(entry.slug))
        for position, entry in enumerate(entries)
    }
    facts = known | {slug: indexed.facts for slug, indexed in index.items()}
    if facts != known:
        write_file(cache, msgspec.json.encode(_FactsFile(facts)))
    return index
