"""`gate`."""

from collections.abc import Iterator, Sequence
from functools import partial

from skilleval.build.outlines import Outline
from skilleval.build.rules import Done, Rule
from skilleval.build.session import Session
from skilleval.scheduling.jobs import Scheduler

DOCS = {"gate": "pass or fail, for CI; with against=REF, only for the skills that changed"}


def rules(session: Session) -> Iterator[Rule]:
    judged = session.outlines
    if session.against_commit:
        from skilleval.build.changes import changed_outlines

        judged = changed_outlines(session, session.against_commit)
    yield Rule(
        "gate",
        None,
        partial(_gate, session, judged),
        targets=[session.project.workspaces / f"gate.{ending}" for ending in ("json", "xml", "md")],
        after=[f"benchmark:{outline.slug}" for outline in judged],
        config=None,
    )


def _gate(session: Session, judged: Sequence[Outline], scheduler: Scheduler) -> Done:
    from skilleval.build.gating import run_gate

    return run_gate(session, judged, scheduler)
