"""`execute:<slug>:<model>` and `grade:<slug>:<model>`."""

from collections.abc import Iterator
from functools import partial

from skilleval.build.configs import Configs
from skilleval.build.outlines import Outline
from skilleval.build.rules import Done, Rule
from skilleval.build.session import Session
from skilleval.build.tasks.preflight import first_steps
from skilleval.project.paths import model_slug
from skilleval.project.settings import ModelSettings
from skilleval.scheduling.jobs import Scheduler

DOCS = {
    "execute": "run a skill's cases on one model, in every arm",
    "grade": "grade those runs, and write their folders",
}


def rules(session: Session) -> Iterator[Rule]:
    configs = Configs(session)
    for outline in session.outlines:
        shared, after, preflight = configs.runs(outline), first_steps(outline), outline.workspace.preflight
        for model in session.models_of(outline):
            slug, config = model_slug(model.name), shared | {"the model": configs.model(model)}
            needs = preflight
            for stage in DOCS:
                manifest = outline.workspace.manifest(stage, slug)
                action = partial(_act, stage, session, outline, model)
                purchase = partial(_purchase, stage, session, outline, model)
                yield Rule(stage, outline, action, [manifest], [needs], after, config, slug, purchase)
                needs = manifest


def _act(stage: str, session: Session, outline: Outline, model: ModelSettings, scheduler: Scheduler) -> Done:
    from skilleval.build.measuring import execute, grade

    return (grade if stage == "grade" else execute)(session.subject(outline.slug), model, scheduler)


def _purchase(
    stage: str, session: Session, outline: Outline, model: ModelSettings, scheduler: Scheduler
) -> None:
    from skilleval.build.measuring import buy

    buy(session.subject(outline.slug), model, scheduler, judging=stage == "grade")
