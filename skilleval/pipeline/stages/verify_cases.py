"""`verify:<slug>`."""

import dataclasses
from collections.abc import Iterator, Sequence

from skilleval.analysis.numbers import counted
from skilleval.evaluation.verification import BEYOND_A_SCRIPT, Verification, VerifiedCase, verify_case
from skilleval.pipeline.done import Done
from skilleval.pipeline.loaded_skill import LoadedSkill
from skilleval.pipeline.plan import Foresight
from skilleval.pipeline.stages.measure import judge_calls
from skilleval.project.errors import ExitCode, UserError
from skilleval.project.records import write_record
from skilleval.project.terminal import say
from skilleval.scheduling.dry_run import Item
from skilleval.scheduling.jobs import Scheduler


def foresee_verification(loaded: LoadedSkill, _: Sequence[Item]) -> Foresight:
    tried = [*loaded.cases, *(case for case in loaded.cases if case.solution)]
    return Foresight(judge_calls(loaded, tried, len(tried)))


def verify_cases(loaded: LoadedSkill, scheduler: Scheduler) -> Done:
    slug, harness = loaded.indexed.slug, loaded.harness(scheduler)
    if loaded.preflight.invalid:
        raise UserError(loaded.preflight.invalid)
    if not loaded.cases:
        return Done(problem="it has no cases to verify" if "verify" in loaded.session.asked_alone else None)
    harness = dataclasses.replace(harness, judging=harness.judging and bool(harness.judge))
    cases = [verify_case(case, loaded.skill, harness) for case in loaded.cases]
    write_record(loaded.indexed.workspace.verification, Verification(cases))
    for case in cases:
        for line in _findings(case):
            say(f"{slug}, {case.id}: {line}")
    solved, with_solution = sum(bool(case.solvable) for case in cases), sum(bool(c.solution) for c in cases)
    failing = sum(case.trivial is False for case in cases)
    say(
        f"{slug}: {solved} of {counted(with_solution, 'solution')} passed, and doing nothing failed "
        f"{failing} of {counted(len(cases), 'case')}."
    )
    if wrong := [case.id for case in cases if case.solvable is False or case.trivial]:
        return Done(
            problem=f"mend the checks or the solution of {', '.join(wrong)}", exit_code=ExitCode.FAILED
        )
    stuck = [case.id for case in cases if case.nothing.problem or (case.solution and case.solution.problem)]
    return Done(problem=f"{', '.join(stuck)} could not be verified" if stuck else None)


def _findings(case: VerifiedCase) -> Iterator[str]:
    for verdict in case.solution.expectations if case.solution else ():
        if verdict.passed is False and case.solvable is False:
            yield f'the solution fails "{verdict.text}": {verdict.evidence}'
        elif verdict.evidence == BEYOND_A_SCRIPT:
            yield f'"{verdict.text}" was not tried on the solution. {verdict.evidence}'
    if case.trivial:
        yield "doing nothing passes; add an assertion on what the task must produce"
    yield from {run.problem for run in (case.solution, case.nothing) if run and run.problem}
