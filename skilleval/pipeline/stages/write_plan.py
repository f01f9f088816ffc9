"""`plan`: what a build would buy, why, and at what price."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from skilleval.analysis.numbers import dollars
from skilleval.models.prices import price_of
from skilleval.pipeline.closing_lines import job_counts
from skilleval.pipeline.cost_forecast import CostForecast
from skilleval.pipeline.done import Done
from skilleval.pipeline.plan import SkillPlan, make_plan, warn_of_cautions
from skilleval.pipeline.session import Session
from skilleval.pipeline.spending_limit import refusal
from skilleval.pipeline.stages import STAGES
from skilleval.pipeline.steps import list_steps, steps_named, with_dependencies
from skilleval.project.records import FORMAT, write_record
from skilleval.project.terminal import say
from skilleval.scheduling.jobs import JobKind, Scheduler

_MOST_LINES = 30
_WIDE_RANGE = 20


class Plan(Struct, frozen=True):
    runs: int
    """Exact for fixed repeats and written cases."""
    runs_at_most: int
    """Should every verdict stay open under `repeats=auto` or `screen=1`."""
    judge_calls: int
    """At most, since runs with equal outputs share their verdicts."""
    trigger_runs: int
    design_calls: int
    estimated_usd: float | None
    """None if a price is unknown."""
    reasons: list[str]
    unavailable: tuple[str, ...] = ()
    """What is left out of these figures because its model is unavailable, and why."""
    range_usd: tuple[float, float] | None = None
    """From the shortest runs to runs that reach their limits, until stored runs narrow it."""
    installs: tuple[str, ...] = ()
    """Packages and images that would be fetched first."""
    format: int = FORMAT


def write_plan(session: Session, _: Scheduler) -> Done:
    steps, forecast = list_steps(session), CostForecast()
    wanted = steps_named(steps, session.options.plan_for)
    following = {target for step in wanted for target in STAGES[step.stage].then}
    wanted += [step for target in following for step in steps_named(steps, target)]
    skills = make_plan(session, with_dependencies(steps, wanted), forecast)
    plan = _summed(skills, forecast)
    write_record(session.project.workspaces / "plan.json", plan)
    for line in plan.reasons[:_MOST_LINES]:
        say(line)
    if len(plan.reasons) > _MOST_LINES:
        say(f"... and {len(plan.reasons) - _MOST_LINES} more skills, in workspaces/plan.json")
    for install in plan.installs[:_MOST_LINES]:
        say(f"To install first, with the network: {install}")
    if counts := Counter(item.kind for skill in skills for item in skill.items):
        say(f"In all: {job_counts(counts)}, {_price(plan)}.")
    elif not plan.unavailable:
        say("Nothing to buy: no model would be called.")
    if plan.range_usd and plan.range_usd[1] > _WIDE_RANGE * (plan.estimated_usd or 0):
        say("The top price has every run reach its limits. A first build with a small budget= narrows it.")
    for line in plan.unavailable:
        say(line)
    if more := plan.runs_at_most - plan.runs:
        say(f"Up to {more} more runs, where a verdict stays open.")
    warn_of_cautions(skills)
    if reason := refusal(session, skills, forecast):
        say(f"As it stands it would not start: {reason}.")
    return Done()


def _summed(skills: Sequence[SkillPlan], forecast: CostForecast) -> Plan:
    counts = Counter(item.kind for plan in skills for item in plan.items)
    more = sum(item.kind == "run" for plan in skills for item in plan.foreseen.possible)
    models = {item.model.name: item.model for plan in skills for item in plan.items}
    priced = all(map(price_of, models.values()))
    likely = sum(forecast.likely(plan.skill.position, plan.items) for plan in skills)
    least = sum(forecast.least(plan.skill.position, plan.listed) for plan in skills)
    most = sum(forecast.most(plan.skill.position, plan.items + plan.foreseen.possible) for plan in skills)
    return Plan(
        runs=counts["run"],
        runs_at_most=counts["run"] + more,
        judge_calls=counts["judge"],
        trigger_runs=counts["trigger"],
        design_calls=counts["ask"],
        estimated_usd=round(likely, 6) if priced else None,
        range_usd=(round(least, 6), round(most, 6)) if priced else None,
        reasons=[_reason(plan) for plan in skills if plan.items],
        installs=tuple(dict.fromkeys(each.description for plan in skills for each in plan.installs)),
        unavailable=_left_out(job for plan in skills for job in plan.unavailable),
    )


def _reason(plan: SkillPlan) -> str:
    jobs = job_counts(Counter(item.kind for item in plan.items))
    return f"{plan.skill.slug}: {jobs}, because {plan.reason}"


def _price(plan: Plan) -> str:
    if plan.estimated_usd is None or plan.range_usd is None:
        return "at an unknown price"
    least, most = plan.range_usd
    if not most:
        return "for $0.00"
    return f"for {dollars(least)} to {dollars(most)}, and most likely about {dollars(plan.estimated_usd)}"


def _left_out(jobs: Iterable[tuple[str, JobKind]]) -> tuple[str, ...]:
    by_reason: defaultdict[str, Counter[JobKind]] = defaultdict(Counter)
    for reason, kind in jobs:
        by_reason[reason][kind] += 1
    return tuple(f"{job_counts(counts)} cannot be made. {reason}" for reason, counts in by_reason.items())
