"""One skill on one model: from the loaded to run folders and a manifest."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from skilleval.analysis.runs import RunResult
from skilleval.evaluation.harness import GradedRun
from skilleval.evaluation.run_folders import write_run
from skilleval.evaluation.sequential import evaluate_until_settled, first_error
from skilleval.pipeline.done import Done
from skilleval.pipeline.iterations import current_iteration
from skilleval.pipeline.loaded_skill import LoadedSkill
from skilleval.project.model_settings import ModelSettings
from skilleval.project.paths import model_slug
from skilleval.project.records import FORMAT, write_record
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
    loaded: LoadedSkill, cases: Sequence[Case], model: ModelSettings, scheduler: Scheduler
) -> list[GradedRun]:
    harness = loaded.harness(scheduler)
    runs = evaluate_until_settled(loaded.skill, cases, loaded.arms, model, loaded.looks, harness)
    # Without its credential a skill is not run, but a full set of stored results still counts.
    return [] if loaded.gated and first_error(runs) else runs


def buy(loaded: LoadedSkill, model: ModelSettings, scheduler: Scheduler, judging: bool) -> list[GradedRun]:
    """Make the model calls, grading no more than deciding on them takes."""
    cases = loaded.cases
    if len(loaded.looks) == 1:
        cases = [replace(c, assertions=tuple(a for a in c.assertions if a.judged and judging)) for c in cases]
    return _measure(loaded, cases, model, scheduler)


def execute(loaded: LoadedSkill, model: ModelSettings, scheduler: Scheduler) -> Done:
    runs = buy(loaded, model, scheduler, judging=False)
    manifest = loaded.indexed.workspace.manifest("execute", model_slug(model.name))
    write_record(manifest, Executed([run.result.output_hash or None for run in runs]))
    return Done(problem=first_error(runs))


def grade(loaded: LoadedSkill, model: ModelSettings, scheduler: Scheduler) -> Done:
    workspace = loaded.indexed.workspace
    manifest = workspace.manifest("grade", model_slug(model.name))
    # If the build is killed among the run folders, no manifest may vouch for them.
    manifest.unlink(missing_ok=True)
    runs = _measure(loaded, loaded.cases, model, scheduler)
    problem = first_error(runs)
    if loaded.session.options.screen:
        runs = _last_whole_look(runs, loaded.looks)
    if not runs:
        write_record(manifest, Graded([]))
        return Done()
    folder = workspace.iteration(current_iteration(loaded))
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
