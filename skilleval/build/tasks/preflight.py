"""`preflight:<slug>` and `design:<slug>`."""

import json
import threading
from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec import Struct

from skilleval.build.configs import Configs
from skilleval.build.rules import Rule
from skilleval.pipeline.done import Done
from skilleval.pipeline.session import Session
from skilleval.pipeline.skill_index import IndexedSkill
from skilleval.project.errors import ExitCode
from skilleval.project.files import write_file
from skilleval.project.records import FORMAT, write_record
from skilleval.project.terminal import say
from skilleval.scheduling.jobs import Failure, Scheduler
from skilleval.suites.suite import Assertion, SkippedCase, TriggerQuery

DOCS = {
    "preflight": "lint a skill and its cases, with no model",
    "design": "have the improvement model write cases for a skill that has none",
}
_writing_cases = threading.Lock()


class ListedCase(Struct, frozen=True):
    id: str
    prompt: str
    expected_output: str
    files: dict[str, str]
    """Path to digest."""
    assertions: tuple[Assertion, ...]
    split: str | None


class CaseList(Struct, frozen=True):
    """`cases.json`: the suite as it was understood."""

    cases: list[ListedCase]
    skipped: tuple[SkippedCase, ...]
    trigger_queries: tuple[TriggerQuery, ...]
    format: int = FORMAT


def rules(session: Session) -> Iterator[Rule]:
    configs = Configs(session)
    improver = {"the improvement model": configs.model(session.settings.improver())}
    for indexed in session.skills:
        workspace = indexed.workspace
        targets = [workspace.preflight, workspace.cases]
        yield Rule(
            "preflight",
            indexed,
            partial(_preflight, session, indexed),
            targets,
            config=configs.entry(indexed),
        )
        purchase = partial(_designed_suite, session, indexed) if indexed.facts.needs_cases else None
        config = configs.entry(indexed) | improver
        yield Rule("design", indexed, partial(_design, session, indexed), config=config, purchase=purchase)


def first_steps(indexed: IndexedSkill) -> list[str]:
    """What any measuring task comes after. Design is first, so that pre-flight reviews its cases."""
    design = [f"design:{indexed.slug}"] if indexed.facts.needs_cases else []
    return [*design, f"preflight:{indexed.slug}"]


def _preflight(session: Session, indexed: IndexedSkill, _: Scheduler) -> Done:
    loaded = session.load(indexed.slug)
    report, suite = loaded.preflight, loaded.suite
    cases = [
        ListedCase(
            c.id, c.prompt, c.expected_output, {f.path: f.digest for f in c.files}, c.assertions, c.split
        )
        for c in suite.cases
    ]
    write_record(indexed.workspace.preflight, report)
    write_record(indexed.workspace.cases, CaseList(cases, suite.skipped, suite.trigger_queries))
    return Done(
        programs=[dependency.name for dependency in report.dependencies if dependency.kind == "program"],
        variables=[dependency.name for dependency in report.dependencies if dependency.kind == "variable"],
        problem=report.invalid,
        exit_code=ExitCode.INVALID,
    )


def _designed_suite(
    session: Session, indexed: IndexedSkill, scheduler: Scheduler
) -> dict[str, Any] | Failure | None:
    """None where there is nothing to design, or no model to do it."""
    from skilleval.design.designer import design_suite

    loaded, model = session.load(indexed.slug), session.settings.improver()
    if not (indexed.facts.needs_cases and model) or loaded.gated:
        return None
    return design_suite(
        loaded.skill, loaded.preflight, session.project.knowledge, model, scheduler, indexed.slug
    )


def _design(session: Session, indexed: IndexedSkill, scheduler: Scheduler) -> Done:
    suite = _designed_suite(session, indexed, scheduler)
    if isinstance(suite, Failure):
        return Done(problem=f"its cases could not be designed: {suite.message}")
    path = session.project.evals / f"{indexed.slug}.json"
    with _writing_cases:
        if suite and not path.exists():
            write_file(path, json.dumps(suite, indent=2, ensure_ascii=False) + "\n")
            session.reread(indexed.slug)
            say(f"Designed {path}: read it, and commit it as a source file.")
    if not indexed.facts.needs_cases:
        return Done()
    if not session.settings.improver():
        return Done(problem='no model to design its cases: set "improvement_model" in evals/models.json')
    return Done(variables=session.load(indexed.slug).skill.requires.credentials)
