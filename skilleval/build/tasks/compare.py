"""`compare:<slug>`."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from skilleval.build.configs import Configs
from skilleval.build.rules import Rule
from skilleval.build.tasks.preflight import first_steps
from skilleval.pipeline.done import Done
from skilleval.pipeline.session import Session
from skilleval.pipeline.skill_index import IndexedSkill
from skilleval.project.errors import UserError
from skilleval.project.records import write_record
from skilleval.project.terminal import say
from skilleval.scheduling.jobs import Scheduler

if TYPE_CHECKING:
    from skilleval.evaluation.compare import Comparison

DOCS = {"compare": "have the judge choose blind between the skill and the baseline, or against=REF"}


def rules(session: Session) -> Iterator[Rule]:
    configs = Configs(session)
    for indexed in session.skills:
        yield Rule(
            "compare",
            indexed,
            partial(_compare, session, indexed),
            needs=[indexed.workspace.preflight],
            after=first_steps(indexed),
            config=configs.evaluation(indexed),
            purchase=partial(_comparison, session, indexed),
        )


def _comparison(session: Session, indexed: IndexedSkill, scheduler: Scheduler) -> "Comparison":
    from skilleval.analysis.runs import OLD_SKILL, WITHOUT_SKILL
    from skilleval.evaluation.comparing import compare
    from skilleval.evaluation.harness import Arm

    loaded = session.load(indexed.slug)
    harness = loaded.harness(scheduler)
    if not loaded.cases:
        raise UserError(loaded.preflight.invalid or "it has no cases to compare on")
    if not (harness.judge and harness.judging):
        raise UserError('comparing needs a judge: set "judge_model" in evals/models.json, and drop judge=0')
    if session.options.against and not loaded.old:
        raise UserError(f"there is no version of it at {session.options.against}; leave out against=")
    other = Arm(OLD_SKILL, loaded.old[0]) if loaded.old else Arm(WITHOUT_SKILL, None)
    return compare(loaded.skill, other, loaded.cases, loaded.models, loaded.looks[0], harness.judge, harness)


def _compare(session: Session, indexed: IndexedSkill, scheduler: Scheduler) -> Done:
    comparison = _comparison(session, indexed, scheduler)
    write_record(indexed.workspace.comparison, comparison)
    say(f"{indexed.slug}: {comparison.summary}")
    problem = comparison.failure.message if comparison.failure else None
    return Done(watch=[indexed.workspace.comparison], problem=problem)
