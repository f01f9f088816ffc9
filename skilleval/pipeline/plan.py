"""Plan what is missing: the stale steps' purchases, made against a scheduler that only lists."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from skilleval.execution.sandbox.installs import Install, pending_installs
from skilleval.pipeline.cost_forecast import CostForecast
from skilleval.pipeline.session import Session
from skilleval.pipeline.skill_index import IndexedSkill
from skilleval.pipeline.stages import STAGES
from skilleval.pipeline.steps import Step
from skilleval.project.files import digest_value
from skilleval.project.terminal import warn
from skilleval.scheduling.dry_run import Item, ListingScheduler
from skilleval.scheduling.jobs import JobKind
from skilleval.suites.world import by_content

log = logging.getLogger(__name__)

_SKILLS_SAMPLED_FOR_COSTS = 5
_MOST_CAUTIONS = 20


@dataclass
class Foresight:
    """Jobs that cannot be listed yet, because they depend on results that are missing."""

    likely: list[Item] = field(default_factory=list)
    """Such as the judging of runs not yet made."""
    possible: list[Item] = field(default_factory=list)
    """Such as further repeats, should the verdict stay open."""


@dataclass
class SkillPlan:
    skill: IndexedSkill
    steps: list[Step]
    """Those whose purchases are to be made."""
    reason: str = ""
    cautions: list[str] = field(default_factory=list)
    installs: list[Install] = field(default_factory=list)
    """Packages and images that its runs need first."""
    listed: list[Item] = field(default_factory=list)
    foreseen: Foresight = field(default_factory=Foresight)
    unavailable: list[tuple[str, JobKind]] = field(default_factory=list)
    """The jobs that would be skipped, each with why its model is unavailable."""

    @property
    def items(self) -> list[Item]:
        return self.listed + self.foreseen.likely


def make_plan(session: Session, steps: Sequence[Step], forecast: CostForecast) -> list[SkillPlan]:
    """An entry for each skill that lacks a result, in the order of buying. It teaches `forecast` too."""
    by_slug: defaultdict[str, list[Step]] = defaultdict(list)
    for step in steps:
        if step.skill and (STAGES[step.stage].purchase or STAGES[step.stage].foresee):
            by_slug[step.skill.slug].append(step)
    plans, fresh = [], []
    listed: set[str] = set()
    for slug, own in by_slug.items():
        # A stale pre-flight, such as after a credential is granted, can make any later step stale.
        upstream = session.why_stale(f"preflight:{slug}")
        reasons = {step: reason for step in own if (reason := session.why_stale(step.name) or upstream)}
        plan = SkillPlan(session.registry[slug], _widest(list(reasons) or own))
        if reasons:
            plan.reason = reasons[plan.steps[-1]]
            plan.cautions = [f"{slug}: {caution}" for caution in session.load(slug).cautions]
            plans.append(_fill(session, plan, listed, forecast))
            if any(item.kind == "run" for item in plan.listed):
                plan.installs = _installs(session, slug)
        else:
            fresh.append(plan)
    if not all(forecast.has_seen(item) for plan in plans for item in plan.items):
        for plan in fresh[:_SKILLS_SAMPLED_FOR_COSTS]:
            _fill(session, plan, set(), forecast)
    return [plan for plan in plans if plan.items or plan.unavailable]


def warn_of_cautions(plans: Sequence[SkillPlan]) -> None:
    lines = [line for plan in plans for line in plan.cautions]
    for line in lines[:_MOST_CAUTIONS]:
        warn(f"warning: {line}")
    if len(lines) > _MOST_CAUTIONS:
        warn(f"... and {len(lines) - _MOST_CAUTIONS} more; `skilleval lint` lists them")


def _installs(session: Session, slug: str) -> list[Install]:
    loaded = session.load(slug)
    worlds = {digest_value(by_content(case.world.environment)): case.world for case in loaded.cases}
    pending = [each for world in worlds.values() for each in pending_installs(world, loaded.environment)]
    return list({install.digest: install for install in pending}.values())


def _widest(steps: Sequence[Step]) -> list[Step]:
    included = {need for step in steps for need in step.needs if need.stage == STAGES[step.stage].includes}
    return [step for step in steps if step not in included]


def _fill(session: Session, plan: SkillPlan, listed: set[str], forecast: CostForecast) -> SkillPlan:
    rerun = plan.skill.slug in session.options.rerun
    for step in plan.steps:
        stage, foreseen = STAGES[step.stage], Foresight()
        listing = ListingScheduler(session.dispatcher.store, session.why_unavailable, listed, rerun=rerun)
        try:
            if stage.purchase:
                step.call(stage.purchase, session, listing)
            if stage.foresee:
                foreseen = step.call(stage.foresee, session, listing.missing)
        except Exception:
            log.info("%s could not be planned; rendering it will say why", step.name, exc_info=True)
        for item in listing.stored:
            forecast.learn(plan.skill.position, item)
        plan.listed += listing.missing
        plan.unavailable += listing.unavailable
        for item in foreseen.likely:
            if reason := session.why_unavailable(item.model):
                plan.unavailable.append((reason, item.kind))
            else:
                plan.foreseen.likely.append(item)
        plan.foreseen.possible += [
            item for item in foreseen.possible if not session.why_unavailable(item.model)
        ]
    return plan
