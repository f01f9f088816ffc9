"""`calibrate`."""

from collections.abc import Iterator
from functools import partial

from skilleval.build.configs import Configs
from skilleval.build.rules import Rule
from skilleval.pipeline.done import Done
from skilleval.pipeline.session import Session
from skilleval.pipeline.skill_index import IndexedSkill
from skilleval.scheduling.jobs import Scheduler

DOCS = {"calibrate": "check the judge against your labels, or against outputs that it must fail"}


def rules(session: Session) -> Iterator[Rule]:
    configs = Configs(session)
    for indexed in session.skills:
        action = partial(_calibrate, session, indexed)
        needs = [indexed.workspace.benchmark]
        yield Rule("calibrate", indexed, action, needs=needs, config=configs.evaluation(indexed))


def _calibrate(session: Session, indexed: IndexedSkill, scheduler: Scheduler) -> Done:
    from skilleval.pipeline.calibrate_judge import write_calibration

    return write_calibration(session.load(indexed.slug), scheduler)
