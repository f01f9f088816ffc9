"""`trigger:<slug>`."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from skilleval.build.configs import Configs, short_digest
from skilleval.build.rules import Rule
from skilleval.build.tasks.preflight import first_steps
from skilleval.execution.skill_menu import Listing
from skilleval.pipeline.done import Done
from skilleval.pipeline.neighbours import neighbours_by_slug
from skilleval.pipeline.session import Session
from skilleval.pipeline.skill_index import IndexedSkill
from skilleval.project.files import write_file
from skilleval.project.records import write_record
from skilleval.scheduling.jobs import Scheduler

if TYPE_CHECKING:
    from skilleval.analysis.trigger_report import TriggerReport

DOCS = {"trigger": "test whether a skill's description draws the right queries"}


def is_triggered(session: Session, indexed: IndexedSkill) -> bool:
    """Whether the default build includes this skill's trigger test."""
    return session.options.triggers and (indexed.facts.has_triggers or indexed.facts.needs_cases)


def rules(session: Session) -> Iterator[Rule]:
    configs, neighbours = Configs(session), neighbours_by_slug(session)
    for indexed in session.skills:
        near = neighbours.get(indexed.slug, ())
        config = {
            "a neighbour's description": short_digest(near),
            "the models": " ".join(map(configs.model, session.models_of(indexed))),
            "trigger_repeats": session.settings.trigger_repeats,
        }
        action, purchase = (
            partial(_trigger, session, indexed, near),
            partial(_measure, session, indexed, near),
        )
        needs, after = [indexed.workspace.preflight], first_steps(indexed)
        yield Rule("trigger", indexed, action, needs=needs, after=after, config=config, purchase=purchase)


def _measure(
    session: Session, indexed: IndexedSkill, neighbours: Sequence[Listing], scheduler: Scheduler
) -> "TriggerReport | None":
    from skilleval.evaluation.trigger_test import measure_triggers

    loaded = session.load(indexed.slug)
    queries = loaded.suite.trigger_queries
    if not queries:
        return None
    harness = loaded.harness(scheduler)
    listing = Listing(indexed.slug, loaded.skill.name, loaded.skill.description)
    report = measure_triggers(
        listing, neighbours, queries, loaded.models, session.settings.trigger_repeats, harness
    )
    return None if loaded.gated and not report.complete else report


def _trigger(
    session: Session, indexed: IndexedSkill, neighbours: Sequence[Listing], scheduler: Scheduler
) -> Done:
    from skilleval.reports.activation_matrix import activation_matrix

    result, matrix = indexed.workspace.trigger, indexed.workspace.folder / "activation-matrix.md"
    if not (report := _measure(session, indexed, neighbours, scheduler)):
        result.unlink(missing_ok=True)
        matrix.unlink(missing_ok=True)
        return Done(watch=[result])
    write_record(result, report)
    write_file(matrix, activation_matrix(report))
    problem = None if report.complete else f"{report.errors} trigger runs failed; build again to retry them"
    return Done(watch=[result, matrix], problem=problem)
