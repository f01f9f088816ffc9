"""`execute:<slug>:<model>` and `grade:<slug>:<model>`."""

from collections.abc import Iterator
from functools import partial

from skilleval.build.configs import Configs
from skilleval.build.rules import Rule
from skilleval.build.tasks.preflight import first_steps
from skilleval.pipeline.done import Done
from skilleval.pipeline.session import Session
from skilleval.pipeline.skill_index import IndexedSkill
from skilleval.project.model_settings import ModelSettings
from skilleval.project.paths import model_slug
from skilleval.scheduling.jobs import Scheduler

DOCS = {
    "execute": "run a skill's cases on one model, in every arm",
    "grade": "grade those runs, and write their folders",
}


def rules(session: Session) -> Iterator[Rule]:
    configs = Configs(session)
    for indexed in session.skills:
        shared, after, preflight = configs.runs(indexed), first_steps(indexed), indexed.workspace.preflight
        for model in session.models_of(indexed):
            slug, config = model_slug(model.name), shared | {"the model": configs.model(model)}
            needs = preflight
            for stage in DOCS:
                manifest = indexed.workspace.manifest(stage, slug)
                action = partial(_act, stage, session, indexed, model)
                purchase = partial(_purchase, stage, session, indexed, model)
                yield Rule(stage, indexed, action, [manifest], [needs], after, config, slug, purchase)
                needs = manifest


def _act(
    stage: str, session: Session, indexed: IndexedSkill, model: ModelSettings, scheduler: Scheduler
) -> Done:
    from skilleval.pipeline.measure import execute, grade

    return (grade if stage == "grade" else execute)(session.load(indexed.slug), model, scheduler)


def _purchase(
    stage: str, session: Session, indexed: IndexedSkill, model: ModelSettings, scheduler: Scheduler
) -> None:
    from skilleval.pipeline.measure import buy

    buy(session.load(indexed.slug), model, scheduler, judging=stage == "grade")
