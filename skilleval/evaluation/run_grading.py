"""Grading one run: typed checks at once, and the judge or its stand-in for the rest."""

from collections.abc import Callable, Sequence, Set
from concurrent.futures import Future
from typing import Any

from msgspec.structs import replace

from skilleval.analysis.runs import Expectation, RunResult
from skilleval.checks.verdict import Verdict
from skilleval.evaluation.harness import Harness
from skilleval.execution.records import RunRecord, ToolStep
from skilleval.grading.excused_checks import grade_with_allowances
from skilleval.grading.judge import submit_judging
from skilleval.grading.judge_keys import Judgement
from skilleval.grading.typed_checks import blocked
from skilleval.grading.verdicts import Attempt
from skilleval.project.files import digest_value
from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.jobs import Failure, Outcome, result_of
from skilleval.suites.suite import Assertion, Case

_JUDGING_OFF = Verdict(None, "Not judged, as judge=0 asks.", "ungraded")
_NO_JUDGE = Verdict(
    None, 'No judge: set "judge_model" in evals/models.json, or pass judge=0 for typed checks only.', "error"
)


class RunGrading:
    """Asks the judge on creation, so that many runs are judged at once, and waits in `finish`.

    Given a way to `reload` the run, it does not keep the run's files.
    """

    def __init__(
        self, attempt: Attempt, harness: Harness, reload: Callable[[], Attempt] | None = None
    ) -> None:
        self.case, record = attempt.case, attempt.record
        self._load, self._harness = reload or (lambda: attempt), harness
        self._measures, self._has_skill = _measures(self.case, record), attempt.snapshot is not None
        was_run = record.stop_reason != "not_run"
        self._judged = [assertion for assertion in self.case.assertions if assertion.judged and was_run]
        self._judge = harness.judge if harness.judging and self._judged else None
        self._futures = self._ask(self._judge, attempt, self._judged) if self._judge else {}
        self._decided = {
            assertion.text: grade_with_allowances(assertion, attempt)
            if was_run
            else blocked(record.obstacles[0])
            for assertion in self.case.assertions
            if assertion not in self._judged
        }

    def fall_back_if_unavailable(self) -> None:
        """Wait for the judge. Offline, the stand-in's stored verdicts serve if they are all there."""
        stand_in = self._harness.fallback_judge
        if not self._judge or not stand_in or stand_in.name == self._judge.name:
            return
        if (kinds := _failures(self._futures)) & {"unavailable", "missing"}:
            futures = self._ask(stand_in, self._load(), self._judged)
            if "unavailable" in kinds or not _failures(futures):
                self._judge, self._futures = stand_in, futures

    def show_the_skill_if_asked(self) -> None:
        """Wait for the judge, and ask again where it needs the skill's text."""
        if not (self._judge and self._has_skill):
            return
        answers = {text: result_of(future, Judgement) for text, future in self._futures.items()}
        wanting = {
            text for text, each in answers.items() if isinstance(each, Judgement) and each.wants_skill_text
        }
        if again := [assertion for assertion in self._judged if assertion.text in wanting]:
            self._futures |= self._ask(self._judge, self._load(), again, whole_skill=True)

    def verdict(self, assertion: Assertion) -> Verdict:
        if assertion.text in self._decided:
            return self._decided[assertion.text]
        if not self._judge:
            return _NO_JUDGE if self._harness.judging else _JUDGING_OFF
        verdict = result_of(self._futures[assertion.text], Verdict)
        if isinstance(verdict, Failure):
            return Verdict(None, f"Not judged: {verdict.message}", "error")
        if assertion.params.get("negate") and verdict.passed is not None:
            return replace(verdict.negated(), evidence=f"This must not hold. {verdict.evidence}")
        return verdict

    def finish(self, blank: RunResult, left_out_of_delta: Set[str]) -> RunResult:
        expectations = tuple(
            Expectation(
                text=assertion.text,
                passed=verdict.passed,
                evidence=verdict.evidence,
                kind=assertion.kind,
                state=verdict.state,
                quote=verdict.quote,
                in_delta=assertion.text not in left_out_of_delta,
                weight=assertion.weight,
                score=verdict.score,
            )
            for assertion in self.case.assertions
            for verdict in [self.verdict(assertion)]
        )
        judge_name = self._judge.name if self._judge else None
        return replace(blank, expectations=expectations, judge_model=judge_name, **self._measures)

    def _ask(
        self,
        judge: ModelSettings,
        attempt: Attempt,
        assertions: Sequence[Assertion],
        whole_skill: bool = False,
    ) -> dict[str, Future[Outcome]]:
        futures = submit_judging(self._harness.scheduler, judge, attempt, assertions, self._load, whole_skill)
        return {assertion.text: future for assertion, future in zip(assertions, futures, strict=True)}


def _failures(futures: dict[str, Future[Outcome]]) -> set[str]:
    return {outcome.kind for future in futures.values() if isinstance(outcome := future.result(), Failure)}


def _measures(case: Case, record: RunRecord) -> dict[str, Any]:
    """The fields of a `RunResult` that need no grading."""
    steps = record.steps
    written = [
        (event.tool, event.arguments) if isinstance(event, ToolStep) else event.text
        for event in record.timeline
        if isinstance(event, ToolStep) or event.role == "assistant"
    ]
    return {
        "seconds": record.seconds,
        "input_tokens": record.usage.input_tokens,
        "output_tokens": record.usage.output_tokens,
        "cost_usd": record.usage.cost_usd,
        "stop_reason": record.stop_reason,
        "finished_at": record.finished_at,
        "output_hash": record.output_hash,
        # A program that reports no messages is known by its output alone.
        "wording_hash": digest_value([record.answer, written]) if steps or not record.files else "",
        "served_models": record.served_by,
        "tool_calls": len(steps),
        "failed_calls": sum(step.failed for step in steps),
        "repeated_calls": len(steps) - len(set(steps)),
        "skill_loaded": record.skill_loaded,
        "opened": record.opened,
        "obstacles": record.obstacles,
        "suite_tool": case.format or "",
        "pass_rule": case.pass_rule,
    }
