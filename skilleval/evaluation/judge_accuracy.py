"""The test of judges: how often one errs on runs whose verdicts are known."""

from msgspec import Struct

from skilleval.analysis.benchmark import Interval
from skilleval.analysis.proportions import kappa, share, wilson
from skilleval.checks.verdict import Verdict
from skilleval.grading.judge import submit_judging
from skilleval.grading.known_verdicts import known_runs
from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.jobs import Failure, Scheduler, result_of


class KnownMistake(Struct, frozen=True):
    output: str
    """Its language, its scenario and whether it is the sound twin or the flawed one."""
    fault: str
    evidence: str
    """The judge's."""


class JudgeAccuracy(Struct, frozen=True):
    outputs: int
    ungraded: int
    false_pass_rate: float | None
    """Of the flawed outputs that it graded, the share that it passed."""
    false_pass_interval: Interval | None
    false_fail_rate: float | None
    """Of the sound outputs that it graded, the share that it failed."""
    false_fail_interval: Interval | None
    kappa: float | None
    mistakes: tuple[KnownMistake, ...]
    summary: str


def measure_accuracy(judge: ModelSettings, scheduler: Scheduler) -> JudgeAccuracy | list[Failure]:
    """One call for each output, paid once for a judge however many skills it grades."""
    runs = known_runs()
    futures = [submit_judging(scheduler, judge, run.attempt, run.attempt.case.assertions)[0] for run in runs]
    outcomes = [result_of(future, Verdict) for future in futures]
    if failures := [outcome for outcome in outcomes if isinstance(outcome, Failure)]:
        return failures
    graded = [
        (run, verdict)
        for run, verdict in zip(runs, outcomes, strict=True)
        if isinstance(verdict, Verdict) and verdict.passed is not None
    ]
    pairs = [(run.passes, bool(verdict.passed)) for run, verdict in graded]
    passes = (pairs.count((False, True)), sum(not sound for sound, _ in pairs))
    fails = (pairs.count((True, False)), len(pairs) - passes[1])
    ungraded = len(runs) - len(graded)
    return JudgeAccuracy(
        outputs=len(runs),
        ungraded=ungraded,
        false_pass_rate=share(*passes),
        false_pass_interval=wilson(*passes) if passes[1] else None,
        false_fail_rate=share(*fails),
        false_fail_interval=wilson(*fails) if fails[1] else None,
        kappa=kappa(pairs) if pairs else None,
        mistakes=tuple(
            KnownMistake(run.name, run.fault, verdict.evidence)
            for run, verdict in graded
            if verdict.passed != run.passes
        ),
        summary=(
            f"On {len(runs)} outputs with known verdicts, it passed {_of(*passes, 'flawed')} "
            f"and failed {_of(*fails, 'sound')}{f', and left {ungraded} ungraded' if ungraded else ''}."
        ),
    )


def _of(count: int, total: int, kind: str) -> str:
    return f"{count} of {total} {kind} ones{f' ({count / total:.0%})' if total else ''}"
