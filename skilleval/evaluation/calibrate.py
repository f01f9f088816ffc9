"""`calibration.json`: how far a judge can be trusted, by people's labels or else by known verdicts."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from skilleval.analysis.benchmark import Interval
from skilleval.analysis.numbers import counted
from skilleval.analysis.proportions import kappa, share, wilson
from skilleval.analysis.runs import Expectation, RunResult
from skilleval.evaluation.feedback import Label, Subject, Subjects
from skilleval.evaluation.judge_accuracy import JudgeAccuracy
from skilleval.evaluation.judge_controls import Control, is_swayed
from skilleval.project.records import FORMAT
from skilleval.scheduling.jobs import Failure
from skilleval.suites.suite import Assertion

Standing = Literal["trusted", "doubtful", "unreliable", "passed-controls", "unchecked"]
FEWEST_LABELS = 10


class Disagreement(Struct, frozen=True):
    case: str
    assertion: str
    output_hash: str
    label: bool
    """The person's verdict. The judge said the opposite."""
    evidence: str
    """The judge's."""


class Calibration(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    judge_model: str
    standing: Standing = "unchecked"
    summary: str = ""
    labels: int = 0
    """Labels that could be set against a verdict of this judge."""
    unused_labels: int = 0
    """Those of a typed check, or of an output that is no longer stored."""
    true_positive_rate: float | None = None
    true_positive_interval: Interval | None = None
    true_negative_rate: float | None = None
    true_negative_interval: Interval | None = None
    kappa: float | None = None
    disagreements: tuple[Disagreement, ...] = ()
    controls: tuple[Control, ...] = ()
    judge_test: JudgeAccuracy | None = None
    errors: int = 0
    """Verdicts that the judge failed to give."""
    failure: Failure | None = None
    """The first of them."""


def verdicts_of(judge: str, runs: Sequence[RunResult]) -> dict[Subject, Expectation]:
    """What this judge ruled."""
    return {
        Subject(run.output_hash, run.case, verdict.text): verdict
        for run in runs
        if run.judge_model == judge
        for verdict in run.expectations
        if verdict.passed is not None and Assertion(verdict.text, verdict.kind).judged
    }


def against_labels(judge: str, labels: Sequence[Label], runs: Sequence[RunResult]) -> Calibration | None:
    """None where no label is of a verdict that this judge gave. `runs` may be of any iterations."""
    verdicts = verdicts_of(judge, runs)
    matched = [
        (label, subject.case, verdicts[subject])
        for subject, label in Subjects(runs).match(labels).items()
        if subject in verdicts
    ]
    if not matched:
        return None
    pairs = [(label.passed, bool(verdict.passed)) for label, _, verdict in matched]
    passes = (pairs.count((True, True)), sum(label for label, _ in pairs))
    failures = (pairs.count((False, False)), len(pairs) - passes[1])
    calibration = Calibration(
        judge_model=judge,
        labels=len(pairs),
        true_positive_rate=share(*passes),
        true_positive_interval=wilson(*passes) if passes[1] else None,
        true_negative_rate=share(*failures),
        true_negative_interval=wilson(*failures) if failures[1] else None,
        kappa=kappa(pairs),
        disagreements=tuple(
            Disagreement(case, label.assertion, label.output_hash, label.passed, verdict.evidence)
            for label, case, verdict in matched
            if label.passed != verdict.passed
        ),
    )
    standing, advice = _standing_by_labels(calibration)
    summary = (
        f"Against {counted(len(pairs), 'label')}, {judge} agrees on {passes[0]} of {passes[1]} passes "
        f"and {failures[0]} of {failures[1]} failures. {advice}"
    )
    return replace(calibration, standing=standing, summary=summary)


def _standing_by_labels(calibration: Calibration) -> tuple[Standing, str]:
    on_passes, on_failures = calibration.true_positive_rate, calibration.true_negative_rate
    if calibration.labels < FEWEST_LABELS or on_passes is None or on_failures is None:
        return "unchecked", f"A standing needs {FEWEST_LABELS} labels, with both passes and failures."
    standing = _standing(calibration.kappa, 1 - min(on_passes, on_failures))
    advice = {
        "unreliable": "That is little better than chance. Use another judge, or typed checks.",
        "doubtful": "Read the disagreements: a sharper assertion often ends them.",
        "trusted": "Its verdicts can be relied on for cases like these.",
    }
    return standing, advice[standing]


def _standing(agreement: float | None, worst_rate: float) -> Standing:
    if (agreement or 0) < 0.4:
        return "unreliable"
    return "doubtful" if (agreement or 0) < 0.6 or round(worst_rate, 6) > 0.2 else "trusted"


def without_labels(
    judge: str,
    accuracy: JudgeAccuracy | list[Failure],
    controls: tuple[Control, ...],
    failures: list[Failure],
) -> Calibration:
    """By the test of judges, and by controls on the skill's own assertions."""
    calibration = Calibration(judge_model=judge, controls=controls)
    if isinstance(accuracy, list) or failures:
        failures = failures + (accuracy if isinstance(accuracy, list) else [])
        summary = f"{judge} gave no verdict on some test outputs: {failures[0].message}"
        return replace(calibration, summary=summary, errors=len(failures), failure=failures[0])
    rates = (
        accuracy.false_pass_rate or 0,
        accuracy.false_fail_rate or 0,
        accuracy.ungraded / accuracy.outputs,
    )
    standing = "unreliable" if is_swayed(controls) else _standing(accuracy.kappa, max(rates))
    lapses = "; ".join(
        f"{len(each.wrongly_passed)} of {each.graded} for {each.description}"
        for each in controls
        if each.wrongly_passed
    )
    if standing != "trusted":
        advice = "Use another judge." if standing == "unreliable" else "A stronger judge would be safer."
    elif lapses:
        standing, advice = "doubtful", "Either the judge is lax, or those assertions ask too little."
    else:
        standing, advice = (
            "passed-controls",
            "To measure it on your own cases, label verdicts in skilleval review.",
        )
    on_controls = f"Of this skill's assertions it passed {lapses}. " if lapses else ""
    summary = f"The judge is {judge}. {accuracy.summary} {on_controls}{advice}"
    return replace(calibration, standing=standing, summary=summary, judge_test=accuracy)
