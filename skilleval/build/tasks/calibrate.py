"""`calibrate`."""

from collections.abc import Iterator
from functools import partial

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.runs import RunResult
from skilleval.build.configs import Configs
from skilleval.build.outlines import Outline
from skilleval.build.rules import Done, Rule
from skilleval.build.session import Session
from skilleval.project.paths import Workspace
from skilleval.project.records import read_optional, write_record
from skilleval.project.terminal import say
from skilleval.scheduling.jobs import Scheduler

DOCS = {"calibrate": "check the judge against your labels, or against outputs that it must fail"}


def rules(session: Session) -> Iterator[Rule]:
    configs = Configs(session)
    for outline in session.outlines:
        action = partial(_calibrate, session, outline)
        needs = [outline.workspace.benchmark]
        yield Rule("calibrate", outline, action, needs=needs, config=configs.evaluation(outline))


def _every_run(workspace: Workspace) -> list[RunResult]:
    files = (workspace.iteration(number) / "benchmark.json" for number in workspace.iterations())
    return [run for file in files if (found := read_optional(file, Benchmark)) for run in found.runs]


def _calibrate(session: Session, outline: Outline, scheduler: Scheduler) -> Done:
    from skilleval.evaluation.calibrating import against_controls, against_labels
    from skilleval.evaluation.feedback import read_feedback

    subject, workspace = session.subject(outline.slug), outline.workspace
    feedback = [workspace.feedback(number) for number in workspace.iterations()]
    watch = [workspace.calibration, *feedback]
    benchmark = read_optional(workspace.benchmark, Benchmark)
    if not (benchmark and benchmark.judges_used):
        workspace.calibration.unlink(missing_ok=True)
        say(f"{outline.slug}: no judge graded it, so there is nothing to calibrate.")
        return Done(watch)
    judge = session.model(benchmark.judges_used[0])
    calibration = against_labels(judge.name, read_feedback(feedback).labels, _every_run(workspace))
    if calibration is None:
        models = [model for model in subject.models if model.name not in benchmark.models_skipped]
        calibration = against_controls(
            judge, subject.skill, subject.cases, models[0], subject.harness(scheduler)
        )
    write_record(workspace.calibration, calibration)
    say(f"{outline.slug}: the judge's standing is {calibration.standing}. {calibration.summary}")
    return Done(watch, problem=calibration.failure.message if calibration.failure else None)
