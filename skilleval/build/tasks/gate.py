"""`gate`."""

from collections.abc import Iterator, Sequence
from functools import partial

from skilleval.build.rules import Rule
from skilleval.pipeline.done import Done
from skilleval.pipeline.session import Session
from skilleval.pipeline.skill_index import IndexedSkill
from skilleval.scheduling.jobs import Scheduler

DOCS = {"gate": "pass or fail, for CI; with against=REF, only for the skills that changed"}


def rules(session: Session) -> Iterator[Rule]:
    judged = session.skills
    if session.against_commit:
        from skilleval.pipeline.changed_skills import changed_skills

        judged = changed_skills(session, session.against_commit)
    yield Rule(
        "gate",
        None,
        partial(_gate, session, judged),
        targets=[session.project.workspaces / f"gate.{ending}" for ending in ("json", "xml", "md")],
        after=[f"benchmark:{indexed.slug}" for indexed in judged],
        config=None,
    )


def _gate(session: Session, judged: Sequence[IndexedSkill], scheduler: Scheduler) -> Done:
    from skilleval.pipeline.run_gate import run_gate

    return run_gate(session, judged, scheduler)
