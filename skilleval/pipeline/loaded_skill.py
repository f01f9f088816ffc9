"""A skill read whole, with everything that this build's settings say about measuring it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from skilleval.analysis.auto_repeats import looks
from skilleval.evaluation.arms import paired_arms
from skilleval.evaluation.harness import Arm, Harness
from skilleval.execution.records import Environment
from skilleval.pipeline.skill_index import IndexedSkill
from skilleval.preflight.inspect import invalid_preflight, run_preflight
from skilleval.preflight.report import Preflight
from skilleval.project.errors import UserError
from skilleval.project.model_settings import ModelSettings
from skilleval.project.paths import Project
from skilleval.scheduling.jobs import Scheduler
from skilleval.skills.entry import SkillEntry
from skilleval.skills.skill import Skill
from skilleval.suites.at_git_ref import entry_at
from skilleval.suites.reader import read_entry
from skilleval.suites.suite import Case, Suite

if TYPE_CHECKING:
    from skilleval.pipeline.session import Session

_MOST_SKIPPED_NAMED = 3


def read_sources(project: Project, entry: SkillEntry) -> tuple[Skill, Suite]:
    if entry.problem:
        raise UserError(entry.problem)
    try:
        return read_entry(entry, project)
    except OSError as error:
        raise UserError(f"{entry.source}: {error.strerror}") from error


@dataclass(frozen=True)
class LoadedSkill:
    """An invalid skill has an empty `skill` and `suite`, and `preflight.invalid` says why."""

    session: "Session"
    indexed: IndexedSkill
    skill: Skill
    suite: Suite
    preflight: Preflight

    @property
    def cases(self) -> Sequence[Case]:
        options = self.session.options
        chosen = [case for case in self.suite.cases if not options.cases or case.id in options.cases]
        return chosen[: options.max_cases]

    @property
    def gated(self) -> bool:
        return "dependency-gated" in self.preflight.flags

    @property
    def models(self) -> list[ModelSettings]:
        return self.session.models_of(self.indexed)

    @cached_property
    def old(self) -> tuple[Skill, Suite] | None:
        """The skill and its suite at `against=`, if it existed then."""
        entry, commit = self.indexed.entry, self.session.against_commit
        if not commit or self.preflight.invalid:
            return None
        return entry_at(entry, commit, self.session.project)

    @property
    def arms(self) -> list[Arm]:
        return paired_arms(self.skill, self.session.settings.placebo, self.old[0] if self.old else None)

    @property
    def looks(self) -> list[int]:
        """The repeat counts after which to ask whether the verdict is settled: just one if fixed."""
        if self.session.screening:
            return [1]
        settings = self.session.settings
        counts = looks(settings.max_repeats) if settings.repeats == "auto" else [settings.repeats]
        return sorted({1, *counts}) if self.session.options.screen else counts

    @property
    def environment(self) -> Environment:
        settings, entry = self.session.settings, self.indexed.entry
        grants = settings.grants_of(entry.slug, entry.group)
        user = self.session.model(settings.user_model) if settings.user_model else None
        return Environment(
            settings.limits,
            grants,
            settings.sandbox,
            settings.sandbox_image,
            entry.fetched,
            settings.limit_ceilings,
            user or self.session.judge_of(self.indexed),
        )

    @property
    def cautions(self) -> list[str]:
        """What is worth knowing before its runs are paid for."""
        skipped = [f'case "{case.id}" is skipped: {case.reason}' for case in self.suite.skipped]
        if len(skipped) > _MOST_SKIPPED_NAMED:
            skipped[1:] = [f"{len(skipped) - 1} more cases are skipped; `skilleval lint` lists them"]
        if self.indexed.facts.needs_cases:
            # The designer is told the unmet needs itself.
            return [*self._suites_passed_over(), *skipped]
        return [*skipped, *self.preflight.unmet_needs]

    def _suites_passed_over(self) -> Iterator[str]:
        if unread := ", ".join(self.suite.unread_files):
            yield f"no case could be read from {unread}, so cases are designed in their place"
        folder = self.indexed.entry.folder.resolve()
        for other in self.session.registry.values():
            if folder in other.entry.members:
                yield (
                    f"cases are designed for it alone, besides those of {other.slug}, which it is part of; "
                    f"to measure only that, list {other.slug} in evals/skill-registry.json"
                )

    def harness(self, scheduler: Scheduler) -> Harness:
        """A gated skill gets stored results only."""
        session, scheduler = self.session, scheduler.stored_only() if self.gated else scheduler
        judge = session.judge_of(self.indexed)
        return Harness(scheduler, self.environment, judge, session.settings.stand_in(), session.options.judge)


def load_skill(session: "Session", indexed: IndexedSkill) -> LoadedSkill:
    entry = indexed.entry
    try:
        skill, suite = read_sources(session.project, entry)
    except UserError as error:
        preflight = invalid_preflight(entry.source, entry.slug, str(error))
        return LoadedSkill(session, indexed, Skill(entry.slug, "", ""), Suite(), preflight)
    grants = session.settings.grants_of(entry.slug, entry.group)
    return LoadedSkill(
        session,
        indexed,
        skill,
        suite,
        run_preflight(entry.source, skill, suite, grants, entry.tier, folder=entry.folder),
    )
