"""`benchmark:<slug>`."""

from collections.abc import Iterator
from functools import partial

from skilleval.build.configs import Configs
from skilleval.build.rules import Rule
from skilleval.build.tasks.preflight import first_steps
from skilleval.build.tasks.trigger import is_triggered
from skilleval.pipeline.done import Done
from skilleval.pipeline.session import Session
from skilleval.pipeline.skill_index import IndexedSkill
from skilleval.project.paths import model_slug
from skilleval.scheduling.jobs import Scheduler

DOCS = {"benchmark": "turn a skill's graded runs into its interval, score and analysis"}


def rules(session: Session) -> Iterator[Rule]:
    configs = Configs(session)
    for indexed in session.skills:
        workspace, triggered = indexed.workspace, is_triggered(session, indexed)
        graded = [workspace.manifest("grade", model_slug(model.name)) for model in session.models_of(indexed)]
        yield Rule(
            "benchmark",
            indexed,
            partial(_benchmark, session, indexed),
            targets=[workspace.benchmark],
            needs=[workspace.preflight, *graded],
            after=first_steps(indexed) + [f"trigger:{indexed.slug}"] * triggered,
            config=configs.evaluation(indexed)
            | {"triggers": session.options.triggers, "against": session.options.against},
        )


def _benchmark(session: Session, indexed: IndexedSkill, _: Scheduler) -> Done:
    from skilleval.pipeline.write_benchmark import write_benchmark

    # Should this fail, the leaderboard must not show the last build's numbers as current.
    try:
        return write_benchmark(session.load(indexed.slug), is_triggered(session, indexed))
    except Exception:
        indexed.workspace.benchmark.unlink(missing_ok=True)
        raise
