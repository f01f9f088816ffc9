"""`execute` and `grade`: one skill on one model, as run folders and a manifest."""

import math
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from skilleval.analysis.runs import RunResult
from skilleval.evaluation.harness import GradedRun
from skilleval.evaluation.run_folders import write_run
from skilleval.evaluation.sequential import evaluate_until_settled, first_error
from skilleval.execution.run_job import run_job
from skilleval.pipeline.done import Done
from skilleval.pipeline.iterations import current_iteration
from skilleval.pipeline.loaded_skill import LoadedSkill
from skilleval.pipeline.plan import Foresight
from skilleval.pipeline.stages.design_cases import awaits_cases
from skilleval.project.model_settings import ModelSettings
from skilleval.project.paths import model_slug
from skilleval.project.records import FORMAT, write_record
from skilleval.scheduling.dry_run import Item
from skilleval.scheduling.jobs import Estimate, Scheduler
from skilleval.suites.suite import Case

_TYPICAL_DESIGNED_CASES = 6
TYPICAL_CASE = Case("typical", "word " * 100)
TYPICAL_JUDGING = Estimate(1500, 400)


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


def graded_runs(loaded: LoadedSkill, model: ModelSettings, scheduler: Scheduler) -> list[GradedRun]:
    return _measure(loaded, loaded.cases, model, scheduler)


def buy_runs(loaded: LoadedSkill, model: ModelSettings, scheduler: Scheduler) -> list[GradedRun]:
    return _buy(loaded, model, scheduler, judging=False)


def buy_verdicts(loaded: LoadedSkill, model: ModelSettings, scheduler: Scheduler) -> list[GradedRun]:
    return _buy(loaded, model, scheduler, judging=True)


def _buy(loaded: LoadedSkill, model: ModelSettings, scheduler: Scheduler, judging: bool) -> list[GradedRun]:
    """Make the model calls, grading no more than deciding on them takes."""
    cases = loaded.cases
    if len(loaded.looks) == 1:
        cases = [replace(c, assertions=tuple(a for a in c.assertions if a.judged and judging)) for c in cases]
    return _measure(loaded, cases, model, scheduler)


def foresee_runs(loaded: LoadedSkill, model: ModelSettings, listed: Sequence[Item]) -> Foresight:
    return _with_later_looks(loaded, listed, _designed_runs(loaded, model))


def foresee_verdicts(loaded: LoadedSkill, model: ModelSettings, listed: Sequence[Item]) -> Foresight:
    likely = _designed_runs(loaded, model)
    runs = sum(item.kind == "run" for item in (*listed, *likely))
    return _with_later_looks(loaded, listed, likely + judge_calls(loaded, loaded.cases, runs))


def likely_judge(loaded: LoadedSkill) -> ModelSettings | None:
    session = loaded.session
    judges = (session.judge_of(loaded.indexed), session.settings.stand_in()) if session.options.judge else ()
    return min(filter(None, judges), key=lambda judge: bool(session.why_unavailable(judge)), default=None)


def judge_calls(loaded: LoadedSkill, cases: Sequence[Case], runs: int) -> list[Item]:
    """For so many runs that are yet to be made, spread over these cases."""
    judged = [any(assertion.judged for assertion in case.assertions) for case in cases] or [True]
    count = round(runs * sum(judged) / len(judged))
    return (
        [Item("judge", judge, TYPICAL_JUDGING)] * count if count and (judge := likely_judge(loaded)) else []
    )


def _designed_runs(loaded: LoadedSkill, model: ModelSettings) -> list[Item]:
    if not awaits_cases(loaded):
        return []
    cases = min(_TYPICAL_DESIGNED_CASES, loaded.session.options.max_cases or _TYPICAL_DESIGNED_CASES)
    jobs = [run_job(model, TYPICAL_CASE, arm.skill, 1, loaded.environment) for arm in loaded.arms]
    return [Item("run", model, job.estimate()) for job in jobs] * cases * loaded.looks[0]


def _with_later_looks(loaded: LoadedSkill, listed: Sequence[Item], likely: list[Item]) -> Foresight:
    further_looks = math.ceil(loaded.looks[-1] / loaded.looks[0]) - 1
    return Foresight(likely, [*listed, *likely] * further_looks)


def execute(loaded: LoadedSkill, model: ModelSettings, scheduler: Scheduler) -> Done:
    runs = buy_runs(loaded, model, scheduler)
    manifest = loaded.indexed.workspace.manifest("execute", model_slug(model.name))
    write_record(manifest, Executed([run.result.output_hash or None for run in runs]))
    return Done(problem=first_error(runs))


def grade(loaded: LoadedSkill, model: ModelSettings, scheduler: Scheduler) -> Done:
    workspace = loaded.indexed.workspace
    manifest = workspace.manifest("grade", model_slug(model.name))
    # If the build is killed among the run folders, no manifest may vouch for them.
    manifest.unlink(missing_ok=True)
    runs = graded_runs(loaded, model, scheduler)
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
