"""`trigger:<slug>`."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from skilleval.build.configs import Configs, short_digest
from skilleval.build.outlines import Outline
from skilleval.build.rules import Done, Rule
from skilleval.build.session import Session
from skilleval.build.tasks.preflight import first_steps
from skilleval.execution.listing import Listing, choose_neighbours
from skilleval.project.files import write_file
from skilleval.project.records import write_record
from skilleval.scheduling.jobs import Scheduler

if TYPE_CHECKING:
    from skilleval.analysis.triggers import TriggerReport

DOCS = {"trigger": "test whether a skill's description draws the right queries"}


def neighbours_by_slug(session: Session) -> dict[str, tuple[Listing, ...]]:
    """Over the whole registry, so that a shard asks the same questions as a full build."""
    readable = [outline for outline in session.registry.values() if outline.facts.readable]
    return choose_neighbours([Listing(o.slug, o.facts.name, o.facts.description) for o in readable])


def is_triggered(session: Session, outline: Outline) -> bool:
    """Whether the default build includes this skill's trigger test."""
    return session.options.triggers and (outline.facts.has_triggers or outline.facts.needs_cases)


def rules(session: Session) -> Iterator[Rule]:
    configs, neighbours = Configs(session), neighbours_by_slug(session)
    for outline in session.outlines:
        near = neighbours.get(outline.slug, ())
        config = {
            "a neighbour's description": short_digest(near),
            "the models": " ".join(map(configs.model, session.models_of(outline))),
            "trigger_repeats": session.settings.trigger_repeats,
        }
        action, purchase = (
            partial(_trigger, session, outline, near),
            partial(_measure, session, outline, near),
        )
        needs, after = [outline.workspace.preflight], first_steps(outline)
        yield Rule("trigger", outline, action, needs=needs, after=after, config=config, purchase=purchase)


def _measure(
    session: Session, outline: Outline, neighbours: Sequence[Listing], scheduler: Scheduler
) -> "TriggerReport | None":
    from skilleval.evaluation.triggers import measure_triggers

    subject = session.subject(outline.slug)
    queries = subject.suite.trigger_queries
    if not queries:
        return None
    harness = subject.harness(scheduler)
    listing = Listing(outline.slug, subject.skill.name, subject.skill.description)
    report = measure_triggers(
        listing, neighbours, queries, subject.models, session.settings.trigger_repeats, harness
    )
    return None if subject.gated and not report.complete else report


def _trigger(session: Session, outline: Outline, neighbours: Sequence[Listing], scheduler: Scheduler) -> Done:
    from skilleval.reports.activation_matrix import activation_matrix

    result, matrix = outline.workspace.trigger, outline.workspace.folder / "activation-matrix.md"
    if not (report := _measure(session, outline, neighbours, scheduler)):
        result.unlink(missing_ok=True)
        matrix.unlink(missing_ok=True)
        return Done(watch=[result])
    write_record(result, report)
    write_file(matrix, activation_matrix(report))
    problem = None if report.complete else f"{report.errors} trigger runs failed; build again to retry them"
    return Done(watch=[result, matrix], problem=problem)
