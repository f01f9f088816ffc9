"""The improved skill beside the original, both measured on the same repeat numbers."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from dataclasses import replace as replace_fields

from msgspec.structs import replace

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.improvement import AddedAssertion, AssertionChange, Criteria, Improvement
from skilleval.analysis.runs import OLD_SKILL, WITH_SKILL, WITHOUT_SKILL
from skilleval.analysis.summary import summarise
from skilleval.analysis.trigger_report import TriggerReport
from skilleval.evaluation.evaluate import evaluate
from skilleval.evaluation.harness import Arm, GradedRun
from skilleval.improve.assignment import Assignment
from skilleval.improve.edits import body_tokens, with_changes
from skilleval.improve.held_out import split_cases
from skilleval.improve.trial import Unfinished, results_of, rival_arms
from skilleval.preflight.report import Preflight
from skilleval.project.errors import UserError
from skilleval.skills.skill import Skill
from skilleval.suites.reader import parse_suite
from skilleval.suites.suite import Assertion, Case

_POINTS_FOR_FULL_CRITERIA = 1.5
_NOTABLE_DROP = 0.25


@dataclass(frozen=True)
class Variant:
    """A confirmed skill, measured on the user's own cases."""

    skill: Skill
    preflight: Preflight
    runs: Sequence[GradedRun]
    benchmark: Benchmark
    triggers: TriggerReport | None


def compare(assignment: Assignment, record: Improvement) -> tuple[Improvement, Variant]:
    """A confirmed attempt with its figures, from the runs of its confirmation. Raises Unfinished."""
    assignment = _on_confirmed_models(assignment, record)
    skill, accuracy = with_changes(assignment.skill, record.changes), assignment.benchmark.trigger_accuracy
    runs = _paired_runs(assignment, skill, record)
    before = _summary(assignment, assignment.skill, _paired_runs(assignment, assignment.skill, record))
    after = replace(
        _summary(assignment, skill, runs),
        variant="improved",
        trigger_accuracy=record.triggers.accuracy if record.triggers else accuracy,
    )
    held_out = [case.id for case in split_cases(assignment.suite.cases).held_out]
    changes = _assertion_changes(before, after, held_out)
    record = replace(
        record,
        before=replace(before.row(), trigger_accuracy=accuracy),
        after=after.row(),
        tokens_after=body_tokens(skill),
        assertions=changes,
        added_assertions=_grade_added(assignment, skill, record),
        criteria=_criteria(round((after.score or 0) - (before.score or 0), 1), changes, record),
    )
    variant = Variant(skill, assignment.inspect(skill), runs, after, record.triggers)
    return replace(record, summary=_success(record)), variant


def _on_confirmed_models(assignment: Assignment, record: Improvement) -> Assignment:
    models = [model for model in assignment.trial.models if model.name in record.models]
    if not models:
        raise Unfinished("it was confirmed on other models")
    return replace_fields(assignment, trial=replace_fields(assignment.trial, models=models))


def _paired_runs(assignment: Assignment, skill: Skill, record: Improvement) -> list[GradedRun]:
    trial, cases = assignment.trial, assignment.suite.cases
    own = [
        run
        for half, numbers in _confirmed_halves(assignment, record)
        for run in trial.run([Arm(WITH_SKILL, skill)], half, numbers)
    ]
    order = {case.id: place for place, case in enumerate(cases)}
    own.sort(key=lambda run: order[run.result.case])
    return own + trial.run([Arm(WITHOUT_SKILL, None)], cases)


def _confirmed_halves(
    assignment: Assignment, record: Improvement
) -> list[tuple[Sequence[Case], Sequence[int]]]:
    """The user's cases, each half with the repeat numbers that it was confirmed on."""
    halves, usual = split_cases(assignment.suite.cases), range(1, assignment.trial.repeats + 1)
    return [
        (halves.train, record.confirmed_on("execution", held_out=False) or usual),
        (halves.held_out, record.confirmed_on("execution") or usual),
    ]


def _summary(assignment: Assignment, skill: Skill, runs: Sequence[GradedRun]) -> Benchmark:
    original, models = assignment.benchmark, assignment.trial.models
    provenance = replace(
        original.provenance,
        iteration=1,
        sequential=False,
        against=None,
        skill_fingerprint=skill.fingerprint,
        models_configured={model.name: model.weight for model in models},
    )
    return summarise(
        original.slug,
        results_of(runs),
        assignment.inspect(skill),
        provenance,
        prompts={case.id: case.prompt for case in assignment.suite.cases},
    )


def _assertion_changes(
    before: Benchmark, after: Benchmark, held_out: Sequence[str]
) -> tuple[AssertionChange, ...]:
    now = {(found.case, found.text): found.tallies.get(WITH_SKILL, (0, 0)) for found in after.assertions}
    changes = []
    for found in before.assertions:
        old, new = found.tallies.get(WITH_SKILL, (0, 0)), now.get((found.case, found.text), (0, 0))
        if not (old[1] and new[1]):
            continue
        old_rate, new_rate = old[0] / old[1], new[0] / new[1]
        change = AssertionChange(found.case, found.text, found.case in held_out, old, new, "same")
        if old_rate <= 0.5:
            change = replace(change, change="fixed" if new_rate > 0.5 else "still-failing")
        elif new_rate <= old_rate - _NOTABLE_DROP:
            change = replace(change, change="lower")
        changes.append(change)
    return tuple(changes)


def _criteria(points: float, changes: Sequence[AssertionChange], record: Improvement) -> Criteria:
    fixed = sum(change.change == "fixed" for change in changes)
    failed = fixed + sum(change.change == "still-failing" for change in changes)
    regressed = sum(len(found.regressions) for found in record.confirmations if found.result != "refused")
    met = points >= _POINTS_FOR_FULL_CRITERIA and 2 * fixed >= failed and not regressed
    return Criteria(points, failed, fixed, regressed, met)


def _readable_assertions(record: Improvement) -> Iterator[Assertion]:
    for written in record.proposed_assertions:
        with suppress(UserError):
            suite = parse_suite({"evals": [{"prompt": "any", "assertions": [written]}]}, "an added assertion")
            yield from (assertion for case in suite.cases for assertion in case.assertions)


def _grade_added(assignment: Assignment, skill: Skill, record: Improvement) -> tuple[AddedAssertion, ...]:
    """On stored runs of the user's cases. One that cannot be graded holds nothing up."""
    trial, assertions = assignment.trial, tuple({a.text: a for a in _readable_assertions(record)}.values())
    arms, runs = rival_arms(skill, assignment.skill), []
    for half, numbers in _confirmed_halves(assignment, record) if assertions else ():
        cases = [replace(case, assertions=assertions) for case in half]
        # Attempts of earlier versions had them graded on the steps' repeat numbers.
        graded_on = numbers if record.runs is not None else trial.repeats
        runs += results_of(evaluate(trial.original, cases, arms, trial.models, graded_on, trial.harness))

    def tally(text: str, arm: str) -> tuple[int, int]:
        verdicts = [
            found.passed for run in runs if run.arm == arm for found in run.expectations if found.text == text
        ]
        return verdicts.count(True), len(verdicts) - verdicts.count(None)

    return tuple(
        AddedAssertion(each.text, tally(each.text, OLD_SKILL), tally(each.text, WITH_SKILL))
        for each in assertions
    )


def _success(record: Improvement) -> str:
    said = []
    for found in record.confirmations:
        if found.result == "saving":
            shorter = 1 - record.tokens_after / record.tokens_before
            said.append(f"A saving, not a gain: the body is {shorter:.0%} shorter.")
        elif found.result == "gain":
            what = "queries" if found.layer == "activation" else "cases"
            said.append(f"A gain of {found.held_out.delta:.2f} on held-out {what}.")
    if record.before and record.after and record.after.score is not None:
        said.append(f"The score goes from {record.before.score} to {record.after.score}.")
    return " ".join(said)
