"""`plan`: what a default build would buy, why, and at what price."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from msgspec import Struct

from skilleval.analysis.numbers import dollars
from skilleval.build.closing import job_counts
from skilleval.build.rules import Rule
from skilleval.pipeline.done import Done
from skilleval.pipeline.session import Session
from skilleval.project.records import FORMAT, write_record
from skilleval.project.terminal import say
from skilleval.scheduling.jobs import JobKind, Scheduler

DOCS = {"plan": "say what would run, why and at what price, with no model call"}
_MOST_LINES = 30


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
    format: int = FORMAT


def rules(session: Session) -> Iterator[Rule]:
    target = session.project.workspaces / "plan.json"
    yield Rule("plan", None, partial(_plan, session), [target], config=None)


def _plan(session: Session, _: Scheduler) -> Done:
    from skilleval.build.planning import count_kinds, make_plan, refusal

    current = session.passes[-1]
    wanting = make_plan(current, current.with_dependencies(["leaderboard"]))
    unavailable = _left_out(job for skill in wanting for job in skill.unavailable)
    skills = [skill for skill in wanting if skill.items]
    counts = count_kinds(item for skill in skills for item in skill.items)
    more = count_kinds(item for skill in skills for item in skill.possible)["run"]
    usd = round(sum(skill.usd for skill in skills), 6) if all(skill.priced for skill in skills) else None
    reasons = [
        f"{skill.indexed.slug}: {job_counts(count_kinds(skill.items))}, because {skill.reason}"
        for skill in skills
    ]
    runs = counts["run"]
    plan = Plan(
        runs, runs + more, counts["judge"], counts["trigger"], counts["ask"], usd, reasons, unavailable
    )
    write_record(session.project.workspaces / "plan.json", plan)
    for line in reasons[:_MOST_LINES]:
        say(line)
    if len(reasons) > _MOST_LINES:
        say(f"... and {len(reasons) - _MOST_LINES} more skills, in workspaces/plan.json")
    price = "at an unknown price" if usd is None else f"for about {dollars(usd)}"
    if skills:
        say(f"In all: {job_counts(counts)}, {price}.")
    elif not unavailable:
        say("Nothing to buy: no model would be called.")
    for line in unavailable:
        say(line)
    if more:
        say(f"Up to {more} more runs, where a verdict stays open.")
    if reason := refusal(session, skills):
        say(f"As it stands it would not start: {reason}.")
    return Done()


def _left_out(jobs: Iterable[tuple[str, JobKind]]) -> tuple[str, ...]:
    by_reason: defaultdict[str, Counter[JobKind]] = defaultdict(Counter)
    for reason, kind in jobs:
        by_reason[reason][kind] += 1
    return tuple(f"{job_counts(counts)} cannot be made. {reason}" for reason, counts in by_reason.items())
