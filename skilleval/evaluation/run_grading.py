"""Grading one run: typed checks at once, and the judge or its stand-in for the rest."""

from collections.abc import Sequence
from concurrent.futures import Future

from msgspec.structs import replace

from skilleval.analysis.runs import Expectation, RunResult
from skilleval.evaluation.harness import Harness
from skilleval.grading.allowances import grade_with_allowances
from skilleval.grading.judge import submit_judging
from skilleval.grading.verdicts import Attempt, Verdict
from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.jobs import Failure, Outcome, result_of

_JUDGING_OFF = Verdict(None, "Not judged, as judge=0 asks.", "ungraded")
_NO_JUDGE = Verdict(
    None, 'No judge: set "judge_model" in evals/models.json, or pass judge=0 for typed checks only.', "error"
)


class RunGrading:
    """Asks the judge on creation, so that many runs are judged at once, and waits in `finish`."""

    def __init__(self, attempt: Attempt, harness: Harness) -> None:
        self.attempt, self._harness = attempt, harness
        self._judged = [assertion for assertion in attempt.case.assertions if assertion.judged]
        self._judge = harness.judge if harness.judging and self._judged else None
        self._futures = self._ask(self._judge) if self._judge else []

    def finish(self, blank: RunResult, left_out_of_delta: set[str]) -> RunResult:
        judged = dict(zip((assertion.text for assertion in self._judged), self._verdicts(), strict=True))
        expectations = []
        for assertion in self.attempt.case.assertions:
            verdict = (
                judged[assertion.text] if assertion.judged else grade_with_allowances(assertion, self.attempt)
            )
            if assertion.judged and assertion.params.get("negate"):
                verdict = verdict.negated()
            expectations.append(
                Expectation(
                    text=assertion.text,
                    passed=verdict.passed,
                    evidence=verdict.evidence,
                    kind=assertion.kind,
                    state=verdict.state,
                    quote=verdict.quote,
                    in_delta=assertion.text not in left_out_of_delta and assertion.arm != "with_skill",
                    weight=assertion.weight,
                    score=verdict.score,
                )
            )
        judge_name = self._judge.name if self._judge else None
        return replace(self._measured(blank), expectations=tuple(expectations), judge_model=judge_name)

    def _ask(self, judge: ModelSettings) -> Sequence[Future[Outcome]]:
        return submit_judging(self._harness.scheduler, judge, self.attempt, self._judged)

    def fall_back_if_unavailable(self) -> None:
        """Wait for the judge. Offline, the stand-in's stored verdicts serve if they are all there."""
        stand_in = self._harness.fallback_judge
        if not self._judge or not stand_in or stand_in.name == self._judge.name:
            return
        outcomes = [future.result() for future in self._futures]
        kinds = {outcome.kind for outcome in outcomes if isinstance(outcome, Failure)}
        if kinds & {"unavailable", "missing"}:
            futures = self._ask(stand_in)
            if "unavailable" in kinds or not any(isinstance(future.result(), Failure) for future in futures):
                self._judge, self._futures = stand_in, futures

    def _verdicts(self) -> list[Verdict]:
        if not self._judge:
            return [_NO_JUDGE if self._harness.judging else _JUDGING_OFF] * len(self._judged)
        verdicts = [result_of(future, Verdict) for future in self._futures]
        return [
            Verdict(None, f"Not judged: {verdict.message}", "error")
            if isinstance(verdict, Failure)
            else verdict
            for verdict in verdicts
        ]

    def _measured(self, blank: RunResult) -> RunResult:
        record = self.attempt.record
        steps = record.steps
        return replace(
            blank,
            seconds=record.seconds,
            input_tokens=record.usage.input_tokens,
            output_tokens=record.usage.output_tokens,
            cost_usd=record.usage.cost_usd,
            stop_reason=record.stop_reason,
            finished_at=record.finished_at,
            output_hash=record.output_hash,
            tool_calls=len(steps),
            failed_calls=sum(step.failed for step in steps),
            repeated_calls=len(steps) - len(set(steps)),
            skill_loaded=record.skill_loaded,
            opened=record.opened,
            obstacles=record.obstacles,
        )
