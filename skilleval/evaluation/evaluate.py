"""Run every case in every arm on every model, and grade each run as it arrives."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from queue import SimpleQueue

from msgspec.structs import replace

from skilleval.analysis.runs import RunResult
from skilleval.evaluation.harness import Arm, GradedRun, Harness
from skilleval.evaluation.run_grading import RunGrading
from skilleval.execution.records import RunRecord, RunSpec
from skilleval.execution.run_job import run_job
from skilleval.grading.verdicts import Attempt
from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.jobs import Failure, Outcome, result_of
from skilleval.skills.skill import Skill
from skilleval.suites.skill_only import names_the_skill
from skilleval.suites.suite import Case


@dataclass(frozen=True)
class StartedRun:
    case: Case
    blank: RunResult
    """Which run this is, with no result yet."""
    spec: RunSpec
    future: Future[Outcome]


def start_runs(
    cases: Sequence[Case],
    arms: Sequence[Arm],
    models: Sequence[ModelSettings],
    repeats: int | Sequence[int],
    harness: Harness,
) -> list[StartedRun]:
    """Arms alternate, so that a provider's slow minute or a spent budget falls on all alike."""
    started = []
    for repeat in range(1, repeats + 1) if isinstance(repeats, int) else repeats:
        for case in cases:
            for model in models:
                for arm in arms:
                    job = run_job(model, case, arm.skill, repeat, harness.environment)
                    blank = RunResult(case.id, model.name, arm.name, repeat)
                    started.append(StartedRun(case, blank, job.spec, harness.scheduler.submit(job)[0]))
    return started


def evaluate(
    snapshot: Skill,
    cases: Sequence[Case],
    arms: Sequence[Arm],
    models: Sequence[ModelSettings],
    repeats: int | Sequence[int],
    harness: Harness,
) -> list[GradedRun]:
    """One graded run for each repeat, case, model and arm, in that order. Failures are values, never raised.

    `repeats` is a count, or the repeat numbers themselves. Stored results are reused.
    """
    started = start_runs(cases, arms, models, repeats, harness)
    arrivals: SimpleQueue[int] = SimpleQueue()
    for index, run in enumerate(started):
        run.future.add_done_callback(lambda _, index=index: arrivals.put(index))  # type: ignore[misc]
    gradings: dict[int, RunGrading | Failure] = {}
    while len(gradings) < len(started):
        index = arrivals.get()
        gradings[index] = _start_grading(started[index], snapshot, harness)
    graded = [grading for grading in gradings.values() if isinstance(grading, RunGrading)]
    for grading in graded:
        grading.fall_back_if_unavailable()
    for grading in graded:
        grading.show_the_skill_if_asked()
    unfair = {case.id: left_out_of_delta(case, snapshot, graded) for case in cases}
    return [_finish(run, gradings[index], unfair[run.case.id]) for index, run in enumerate(started)]


def left_out_of_delta(case: Case, skill: Skill, gradings: Sequence[RunGrading]) -> set[str]:
    """What no baseline could pass: by its `arm`, else by what the judge mostly said, else by its names."""
    own, left_out = [grading for grading in gradings if grading.case.id == case.id], set()
    for assertion in case.assertions:
        asked = own if assertion.judged and not (assertion.arm or assertion.params.get("negate")) else ()
        said = [word for each in asked if (word := each.verdict(assertion).needs_skill) is not None]
        if 2 * sum(said) > len(said) if said else names_the_skill(assertion, skill):
            left_out.add(assertion.text)
    return left_out


def _start_grading(run: StartedRun, snapshot: Skill, harness: Harness) -> RunGrading | Failure:
    def attempt() -> Attempt:
        record = result_of(run.future, RunRecord)
        assert isinstance(record, RunRecord)
        return Attempt(run.case, record, harness.environment, run.spec.tools, snapshot)

    outcome = run.future.result()
    return outcome if isinstance(outcome, Failure) else RunGrading(attempt(), harness, attempt)


def _finish(run: StartedRun, grading: RunGrading | Failure, unfair: set[str]) -> GradedRun:
    if isinstance(grading, Failure):
        return GradedRun(replace(run.blank, error=grading), None)
    return GradedRun(grading.finish(run.blank, unfair), run.future)
