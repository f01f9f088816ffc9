"""`calibrate`."""

from collections.abc import Iterator
from functools import partial

from skilleval.build.configs import Configs
from skilleval.build.outlines import Outline
from skilleval.build.rules import Done, Rule
from skilleval.build.session import Session
from skilleval.scheduling.jobs import Scheduler

DOCS = {"calibrate": "check the judge against your labels, or against outputs that it must fail"}


def rules(session: Session) -> Iterator[Rule]:
    configs = Configs(session)
    for outline in session.outlines:
        action = partial(_calibrate, session, outline)
        needs = [outline.workspace.benchmark]
        yield Rule("calibrate", outline, action, needs=needs, config=configs.evaluation(outline))


def _calibrate(session: Session, outline: Outline, scheduler: Scheduler) -> Done:
    from skilleval.build.calibrating import write_calibration

    return write_calibration(session.subject(outline.slug), scheduler)
