"""`verify.json`: whether a case's checks pass its solution, and fail a run that does nothing."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from skilleval.analysis.runs import Expectation, RunResult
from skilleval.checks.tool_names import means
from skilleval.evaluation.evaluate import left_out_of_delta
from skilleval.evaluation.harness import Harness
from skilleval.evaluation.run_grading import RunGrading
from skilleval.execution.records import Environment, RunRecord
from skilleval.execution.solution_run import SOLUTION_TOOLS, run_nothing, run_solution
from skilleval.grading.verdicts import Attempt
from skilleval.project.records import FORMAT
from skilleval.scheduling.jobs import JobError
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Case

_FLOAT_NOISE = 1e-9
_ABOUT_CALLS = ("tool_called", "tool_not_called", "tool_order", "only_tools")
BEYOND_A_SCRIPT = "A script is one call of bash. To try this check too, add `call_tool NAME 'JSON'` to it."


class StandInRun(Struct, frozen=True):
    """A run with no model. Assertions that only a run with the skill could pass are left out."""

    passed: bool | None = None
    """None where it rests on an assertion with no verdict."""
    score: float | None = None
    """The weighted share of the graded assertions that it earned."""
    expectations: tuple[Expectation, ...] = ()
    problem: str | None = None
    """What kept it from being run or graded."""


class VerifiedCase(Struct, frozen=True):
    id: str
    solvable: bool | None
    """Whether its solution passes. None if it has none, or if nothing could decide."""
    trivial: bool | None
    """Whether doing nothing passes."""
    solution: StandInRun | None
    nothing: StandInRun


class Verification(Struct, frozen=True):
    cases: list[VerifiedCase]
    format: int = FORMAT


def verify_case(case: Case, skill: Skill, harness: Harness) -> VerifiedCase:
    solution = _graded(run_solution, case, skill, harness) if case.solution else None
    nothing = _graded(run_nothing, case, skill, harness)
    solvable = solution.passed if solution else None
    # With judge=0, a solution is held to the checks that can be made.
    if solution and solvable is None and not solution.problem and solution.score is not None:
        solvable = _passes(case, solution.score)
    return VerifiedCase(case.id, solvable, nothing.passed, solution, nothing)


def _graded(
    run: Callable[[Case, Environment, Skill], RunRecord], case: Case, skill: Skill, harness: Harness
) -> StandInRun:
    try:
        record = run(case, harness.environment, skill)
    except JobError as error:
        return StandInRun(problem=error.message)
    grading = RunGrading(Attempt(case, record, harness.environment, SOLUTION_TOOLS, skill), harness)
    grading.fall_back_if_unavailable()
    grading.show_the_skill_if_asked()
    result = grading.finish(RunResult(case.id, "", "", 1), left_out_of_delta(case, skill, [grading]))
    verdicts = tuple(verdict for verdict in result.expectations if verdict.in_delta)
    if len(record.steps) == 1:
        excused = _about_other_tools(case)
        undecided = {"passed": None, "score": None, "state": "ungraded", "evidence": BEYOND_A_SCRIPT}
        verdicts = tuple(
            replace(each, **undecided) if each.passed is False and each.text in excused else each
            for each in verdicts
        )
    problem = next((each.evidence for each in verdicts if each.state in ("error", "blocked")), None)
    graded = [verdict for verdict in verdicts if verdict.passed is not None]
    if not (weight := sum(verdict.weight for verdict in graded)):
        return StandInRun(expectations=verdicts, problem=problem)
    earned = sum(verdict.weight * _credit(case, verdict) for verdict in graded)
    total = sum(verdict.weight for verdict in verdicts)
    at_worst, at_best = _passes(case, earned / total), _passes(case, (earned + total - weight) / total)
    return StandInRun(at_worst if at_worst == at_best else None, earned / weight, verdicts, problem)


def _about_other_tools(case: Case) -> set[str]:
    """What a solution that calls no tool cannot be held to. The commands that it runs can be checked."""
    return {
        each.text
        for each in case.assertions
        if each.kind in _ABOUT_CALLS
        and not (each.kind == "tool_called" and all(means(tool, "bash") for tool in each.params["tools"]))
    }


def _credit(case: Case, verdict: Expectation) -> float:
    """Where all must pass, part marks on a passed assertion take nothing away."""
    has_threshold = case.pass_rule and case.pass_rule.threshold is not None
    return verdict.credit or 0.0 if has_threshold or not verdict.passed else 1.0


def _passes(case: Case, score: float) -> bool:
    threshold = case.pass_rule.threshold if case.pass_rule else None
    return score >= (1.0 if threshold is None else threshold) - _FLOAT_NOISE
