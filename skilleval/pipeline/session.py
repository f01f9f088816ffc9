"""One invocation's view of a project: its settings, its skills, and the one scheduler."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from skilleval.execution.sandbox.machine_state import forget_machine
from skilleval.execution.skill_menu import Listing
from skilleval.pipeline.skill_index import IndexedSkill, index_skill, load_index
from skilleval.project.documents import read_text
from skilleval.project.errors import ExitCode, UserError, did_you_mean
from skilleval.project.file_digests import FileDigests, digest_file
from skilleval.project.model_settings import ModelSettings
from skilleval.project.options import Options
from skilleval.project.overwrite_guard import refuse_to_overwrite
from skilleval.project.paths import Project, model_slug, safe_name
from skilleval.project.settings import Settings
from skilleval.scheduling.dispatcher import Account, Dispatcher
from skilleval.skills.entry import SkillEntry
from skilleval.store.entries import Store
from skilleval.suites.formats.listing import list_skills

if TYPE_CHECKING:
    from skilleval.analysis.improvement import Improvement
    from skilleval.pipeline.loaded_skill import LoadedSkill

FIRST_VERSION = "0.1.0"
_LOADED_SKILLS_KEPT = 128


class Session:
    def __init__(
        self,
        project: Project,
        settings: Settings,
        options: Options,
        entries: Sequence[SkillEntry] | None = None,
    ) -> None:
        """`entries` stands in for the project's registry."""
        refuse_to_overwrite(project)
        self.project, self.options, self.settings = project, options, options.applied_to(settings)
        self.file_digests = FileDigests()
        self.dispatcher = Dispatcher(Store(project.store), self.settings)
        self.why_stale: Callable[[str], str | None] = lambda step_name: "its results are not stored"
        """Set by a way in that remembers earlier builds."""
        self.asked_alone: set[str] = set()
        """The stages that one skill was asked for, so that having nothing to do is worth saying."""
        self.problems: dict[str, tuple[str, ExitCode]] = {}
        """By step: what is wrong, and the exit code that it asks for."""
        self.unsettled: set[str] = set()
        """Skills that were edited during the build. Their steps stay stale."""
        self.neighbours: Mapping[str, tuple[Listing, ...]] = {}
        self.skills_to_gate: list[IndexedSkill] = []
        self.attempts_made: dict[str, tuple[Improvement, set[str]]] = {}
        """By slug: attempts to improve that are yet to be shown, with the keys of their results."""
        self.expected_jobs = 0
        self.overspending: str | None = None
        """Why a build with no budget has stopped buying."""
        self.screening = False
        """True while `screen=1` gives every skill its first repeat."""
        self._entries = entries
        self._models: dict[str, ModelSettings] = {}
        self._unavailable: dict[str, str | None] = {}
        self._loaded: dict[str, LoadedSkill] = {}
        self._reading = threading.RLock()
        self.reload()

    def reload(self) -> None:
        """Look at the sources anew, as each pass does."""
        with self._reading:
            self.file_digests.forget()
            forget_machine()
            self._loaded.clear()
            entries = self._entries or list_skills(self.project, self.options.offline)
            self.registry = load_index(self.project, entries, self.file_digests)
            number, count = self.options.shard or (1, 1)
            self.skills = list(self.registry.values())[number - 1 :: count]
            """This shard's skills."""
            self.version = self._read_version()
        for slug in filter(None, (*self.options.rerun, self.options.rival)):
            if slug not in self.registry:
                raise UserError(f'no skill "{slug}"{did_you_mean(slug, self.registry)}')

    def _read_version(self) -> str:
        path = self.project.version_file
        version = read_text(path, "knowledge/VERSION").strip() if path.exists() else FIRST_VERSION
        if safe_name(version) != version:
            raise UserError(f"knowledge/VERSION: write a version such as {FIRST_VERSION}")
        return version

    def model(self, name: str) -> ModelSettings:
        if name not in self._models:
            self._models[name] = self.settings.model(name)
        return self._models[name]

    def models_of(self, indexed: IndexedSkill) -> list[ModelSettings]:
        override = () if self.options.model else indexed.facts.execution_models
        names = {model_slug(name): name for name in override or self.settings.models_to_run}
        return [self.model(name) for name in names.values()]

    def judge_of(self, indexed: IndexedSkill) -> ModelSettings | None:
        name = indexed.facts.judge_model or self.settings.judge_model
        return self.model(name) if name and not self.model(name).only_executes else self._stand_in

    def why_unavailable(self, model: ModelSettings) -> str | None:
        from skilleval.models.providers import why_unavailable

        if model.name not in self._unavailable:
            elsewhere = model.is_program or self.options.scheduler
            self._unavailable[model.name] = None if elsewhere else why_unavailable(model)
        return self._unavailable[model.name]

    def is_triggered(self, indexed: IndexedSkill) -> bool:
        """Whether the default build includes this skill's trigger test."""
        return self.options.triggers and (indexed.facts.has_triggers or indexed.facts.needs_cases)

    @cached_property
    def _stand_in(self) -> ModelSettings | None:
        return self.settings.stand_in()

    @cached_property
    def against_commit(self) -> str | None:
        if not self.options.against:
            return None
        from skilleval.suites.at_git_ref import resolve_ref

        folder = self._entries[-1].folder if self._entries else self.project.root
        return resolve_ref(Path(folder), self.options.against)

    def load(self, slug: str) -> "LoadedSkill":
        from skilleval.pipeline.loaded_skill import load_skill

        with self._reading:
            if slug not in self._loaded:
                if len(self._loaded) >= _LOADED_SKILLS_KEPT:
                    del self._loaded[next(iter(self._loaded))]
                indexed = self.registry[slug]
                self._loaded[slug] = load_skill(self, indexed)
                if any(digest_file(path) != self.file_digests.source(path) for path in indexed.sources):
                    self.unsettled.add(slug)
            return self._loaded[slug]

    def reread(self, slug: str) -> None:
        """Take in a source file that the build itself has just added."""
        with self._reading:
            indexed = self.registry[slug]
            fresh = index_skill(self.project, indexed.entry, indexed.position, self.file_digests, None)
            indexed.facts, indexed.sources = fresh.facts, fresh.sources
            self._loaded.pop(slug, None)

    def account(self, slug: str | None = None) -> Account:
        position = self.registry[slug].position if slug else 0
        return self.dispatcher.account(position, self.options.offline, rerun=slug in self.options.rerun)
