"""`benchmark:<slug>`."""

from collections.abc import Iterator
from functools import partial

from skilleval.build.configs import Configs
from skilleval.build.outlines import Outline
from skilleval.build.rules import Done, Rule
from skilleval.build.session import Session
from skilleval.build.tasks.preflight import first_steps
from skilleval.build.tasks.trigger import is_triggered
from skilleval.project.paths import model_slug
from skilleval.scheduling.jobs import Scheduler

DOCS = {"benchmark": "turn a skill's graded runs into its interval, score and analysis"}


def rules(session: Session) -> Iterator[Rule]:
    configs = Configs(session)
    for outline in session.outlines:
        workspace, triggered = outline.workspace, is_triggered(session, outline)
        graded = [workspace.manifest("grade", model_slug(model.name)) for model in session.models_of(outline)]
        yield Rule(
            "benchmark",
            outline,
            partial(_benchmark, session, outline),
            targets=[workspace.benchmark],
            needs=[workspace.preflight, *graded],
            after=first_steps(outline) + [f"trigger:{outline.slug}"] * triggered,
            config=configs.evaluation(outline)
            | {"triggers": session.options.triggers, "against": session.options.against},
        )


def _benchmark(session: Session, outline: Outline, _: Scheduler) -> Done:
    from skilleval.build.benchmarking import write_benchmark

    # Should this fail, the leaderboard must not show the last build's numbers as current.
    try:
        return write_benchmark(session.subject(outline.slug), is_triggered(session, outline))
    except Exception:
        outline.workspace.benchmark.unlink(missing_ok=True)
        raise
