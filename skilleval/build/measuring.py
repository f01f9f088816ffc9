"""One skill on one model: from the subject to run folders and a manifest."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from skilleval.analysis.runs import RunResult
from skilleval.build.iterations import current_iteration
from skilleval.build.rules import Done
from skilleval.build.subjects import Subject
from skilleval.evaluation.harness import GradedRun
from skilleval.evaluation.run_folders import write_run
from skilleval.evaluation.sequential import evaluate_until_settled, first_error
from skilleval.project.paths import model_slug
from skilleval.project.records import FORMAT, write_record
from skilleval.project.settings import ModelSettings
from skilleval.scheduling.jobs import Scheduler
from skilleval.suites.suite import Case


class Executed(Struct, frozen=True):
    outputs: list[str | None]
    """Each run's output hash, or None where it failed."""
    format: int = FORMAT


class Graded(Struct, frozen=True):
    runs: list[RunResult]
    format: int = FORMAT


def _measure(
    subject: Subject, cases: Sequence[Case], model: ModelSettings, scheduler: Scheduler
) -> list[GradedRun]:
    harness = subject.harness(scheduler)
    runs = evaluate_until_settled(subject.skill, cases, subject.arms, model, subject.looks, harness)
    # Without its credential a skill is not run, but a full set of stored results still counts.
    return [] if subject.gated and first_error(runs) else runs


def buy(subject: Subject, model: ModelSettings, scheduler: Scheduler, judging: bool) -> list[GradedRun]:
    """Make the model calls, grading no more than deciding on them takes."""
    cases = subject.cases
    if len(subject.looks) == 1:
        cases = [replace(c, assertions=tuple(a for a in c.assertions if a.judged and judging)) for c in cases]
    return _measure(subject, cases, model, scheduler)


def execute(subject: Subject, model: ModelSettings, scheduler: Scheduler) -> Done:
    runs = buy(subject, model, scheduler, judging=False)
    manifest = subject.outline.workspace.manifest("execute", model_slug(model.name))
    write_record(manifest, Executed([run.result.output_hash or None for run in runs]))
    return Done(problem=first_error(runs))


def grade(subject: Subject, model: ModelSettings, scheduler: Scheduler) -> Done:
    workspace = subject.outline.workspace
    manifest = workspace.manifest("grade", model_slug(model.name))
    # If the build is killed among the run folders, no manifest may vouch for them.
    manifest.unlink(missing_ok=True)
    runs = _measure(subject, subject.cases, model, scheduler)
    problem = first_error(runs)
    if subject.session.options.screen:
        runs = _last_whole_look(runs, subject.looks)
    if not runs:
        write_record(manifest, Graded([]))
        return Done()
    folder = workspace.iteration(current_iteration(subject))
    results = [write_run(folder, run) for run in runs]
    write_record(manifest, Graded(results))
    written = [folder / result.folder / "grading.json" for result in results if result.folder]
    return Done(watch=written[-1:], problem=problem)


def _last_whole_look(runs: list[GradedRun], looks: Sequence[int]) -> list[GradedRun]:
    """A screening that ran out of budget in a later look still has the verdict of the look before."""
    for look in reversed(looks):
        if not first_error(earlier := [run for run in runs if run.result.repeat <= look]):
            return earlier
    return runs
