"""The improved skill beside the original, both measured on the same repeat numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.improvement import AddedAssertion, AssertionChange, Criteria, Improvement
from skilleval.analysis.runs import OLD_SKILL, WITH_SKILL, WITHOUT_SKILL, RunResult
from skilleval.analysis.summary import summarise
from skilleval.analysis.triggers import TriggerReport
from skilleval.evaluation.harness import Arm, GradedRun
from skilleval.evolution.activation import Activation
from skilleval.evolution.assignment import Assignment
from skilleval.evolution.edits import changes_between
from skilleval.evolution.trial import results_of, rival_arms
from skilleval.preflight.report import Preflight
from skilleval.project.tokens import estimate_tokens
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Assertion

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


def measure_variant(
    assignment: Assignment, skill: Skill, record: Improvement, activation: Activation
) -> Variant:
    """From the confirmation's runs, which chose nothing, and the baseline's stored ones."""
    accuracy, triggers = assignment.benchmark.trigger_accuracy, None
    if numbers := _confirmed_on(record, "activation"):
        triggers = activation.measure(skill, assignment.suite.trigger_queries, numbers)
        accuracy = triggers.accuracy
    runs = _paired_runs(assignment, skill, record)
    benchmark = replace(_summary(assignment, skill, runs), variant="improved", trigger_accuracy=accuracy)
    return Variant(skill, assignment.inspect(skill), runs, benchmark, triggers)


def with_comparison(
    record: Improvement, assignment: Assignment, variant: Variant, added: Sequence[str]
) -> Improvement:
    before = _summary(assignment, assignment.skill, _paired_runs(assignment, assignment.skill, record))
    after = variant.benchmark
    changes = _assertion_changes(before, after, record.held_out_cases)
    record = replace(
        record,
        outcome="improved",
        before=replace(before.row(), trigger_accuracy=assignment.benchmark.trigger_accuracy),
        after=after.row(),
        tokens_after=estimate_tokens(variant.skill.body),
        changes=changes_between(assignment.skill, variant.skill),
        assertions=changes,
        added_assertions=_grade_added(assignment, variant.skill, added),
        criteria=_criteria(round((after.score or 0) - (before.score or 0), 1), changes, record),
    )
    return replace(record, summary=_success(record))


def _confirmed_on(record: Improvement, layer: str) -> tuple[int, ...]:
    confirmed = (
        found for found in record.confirmations if found.layer == layer and found.result != "refused"
    )
    return next((found.repeats for found in confirmed), ())


def _paired_runs(assignment: Assignment, skill: Skill, record: Improvement) -> list[GradedRun]:
    trial, cases = assignment.trial, assignment.suite.cases
    own = trial.run([Arm(WITH_SKILL, skill)], cases, _confirmed_on(record, "execution"))
    return own + trial.run([Arm(WITHOUT_SKILL, None)], cases)


def _summary(assignment: Assignment, skill: Skill, runs: Sequence[GradedRun]) -> Benchmark:
    original = assignment.benchmark
    provenance = replace(
        original.provenance, iteration=1, sequential=False, against=None, skill_fingerprint=skill.fingerprint
    )
    prompts = {case.id: case.prompt for case in assignment.suite.cases}
    return summarise(original.slug, results_of(runs), assignment.inspect(skill), provenance, prompts=prompts)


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


def _grade_added(assignment: Assignment, skill: Skill, texts: Sequence[str]) -> tuple[AddedAssertion, ...]:
    """On stored runs of the user's cases, if there is a judge."""
    assertions = tuple(map(Assertion, dict.fromkeys(texts)))
    runs: list[RunResult] = []
    if assertions and assignment.trial.harness.judge:
        cases = [replace(case, assertions=assertions) for case in assignment.suite.cases]
        runs = results_of(assignment.trial.run(rival_arms(skill, assignment.skill), cases))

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
