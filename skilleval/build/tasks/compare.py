"""`compare:<slug>`."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from skilleval.build.configs import Configs
from skilleval.build.outlines import Outline
from skilleval.build.rules import Done, Rule
from skilleval.build.session import Session
from skilleval.build.tasks.preflight import first_steps
from skilleval.project.errors import UserError
from skilleval.project.records import write_record
from skilleval.project.terminal import say
from skilleval.scheduling.jobs import Scheduler

if TYPE_CHECKING:
    from skilleval.evaluation.compare import Comparison

DOCS = {"compare": "have the judge choose blind between the skill and the baseline, or against=REF"}


def rules(session: Session) -> Iterator[Rule]:
    configs = Configs(session)
    for outline in session.outlines:
        yield Rule(
            "compare",
            outline,
            partial(_compare, session, outline),
            needs=[outline.workspace.preflight],
            after=first_steps(outline),
            config=configs.evaluation(outline),
            purchase=partial(_comparison, session, outline),
        )


def _comparison(session: Session, outline: Outline, scheduler: Scheduler) -> "Comparison":
    from skilleval.analysis.runs import OLD_SKILL, WITHOUT_SKILL
    from skilleval.evaluation.comparing import compare
    from skilleval.evaluation.harness import Arm

    subject = session.subject(outline.slug)
    harness = subject.harness(scheduler)
    if not subject.cases:
        raise UserError(subject.preflight.invalid or "it has no cases to compare on")
    if not (harness.judge and harness.judging):
        raise UserError('comparing needs a judge: set "judge_model" in evals/models.json, and drop judge=0')
    if session.options.against and not subject.old:
        raise UserError(f"there is no version of it at {session.options.against}; leave out against=")
    other = Arm(OLD_SKILL, subject.old[0]) if subject.old else Arm(WITHOUT_SKILL, None)
    return compare(
        subject.skill, other, subject.cases, subject.models, subject.looks[0], harness.judge, harness
    )


def _compare(session: Session, outline: Outline, scheduler: Scheduler) -> Done:
    comparison = _comparison(session, outline, scheduler)
    write_record(outline.workspace.comparison, comparison)
    say(f"{outline.slug}: {comparison.summary}")
    problem = comparison.failure.message if comparison.failure else None
    return Done(watch=[outline.workspace.comparison], problem=problem)
