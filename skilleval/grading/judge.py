"""The judge: one call for a run's unjudged assertions, and one stored verdict for each."""

from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from skilleval.grading.transcript import cut, describe_attempt, file_text, is_quoted, share_out
from skilleval.grading.verdicts import Attempt, Verdict
from skilleval.models.asking import converse, parse_reply
from skilleval.models.chat import Message, model_identity
from skilleval.models.providers import context_size
from skilleval.project.files import digest_value
from skilleval.project.model_settings import ModelSettings
from skilleval.project.templates import render_prompt
from skilleval.project.tokens import estimate_tokens
from skilleval.scheduling.jobs import Estimate, JobError, JobKind, Meter, Outcome, Scheduler
from skilleval.suites.suite import Assertion

# Raising this has every stored verdict bought again.
JUDGE_VERSION = 1
_INSTRUCTION_TOKENS = 400
_VERDICT_TOKENS = 90
_ASSUMED_CONTEXT_TOKENS = 32_000
_MOST_SHOWN_BYTES = 300_000
_CAUTIOUS_BYTES_PER_TOKEN = 2.5


class Ruling(Struct, frozen=True):
    text: str | None = None
    evidence: str | None = None
    quote: str | None = None
    passed: bool | None = None
    score: float | None = None
    blocked: bool | None = None


class Rulings(Struct, frozen=True):
    expectations: list[Ruling]


def _in_asked_order(reply: str, assertions: Sequence[Assertion]) -> Rulings:
    rulings = parse_reply(reply, Rulings).expectations
    if len(rulings) != len(assertions):
        raise ValueError(f"it has {len(rulings)} expectations for {len(assertions)} assertions")
    by_text = {ruling.text: ruling for ruling in rulings}
    if by_text.keys() == {assertion.text for assertion in assertions}:
        rulings = [by_text[assertion.text] for assertion in assertions]
    for number, (ruling, assertion) in enumerate(zip(rulings, assertions, strict=True), 1):
        if ruling.blocked:
            continue
        low, top = assertion.params.get("low", 1), assertion.params.get("scale", 0)
        if assertion.kind == "rubric" and (ruling.score is None or not low <= ruling.score <= top):
            raise ValueError(f'expectation {number} needs a "score" from {low} to {top}')
        if assertion.kind != "rubric" and ruling.passed is None:
            raise ValueError(f'expectation {number} needs "passed": true or false')
    return Rulings(rulings)


class JudgeJob(Struct, frozen=True):
    model: ModelSettings
    attempt: Attempt
    assertions: tuple[Assertion, ...]
    keys: tuple[str, ...]
    kind: JobKind = "judge"

    def estimate(self) -> Estimate:
        shown = self.attempt.case.prompt + describe_attempt(self.attempt, _MOST_SHOWN_BYTES)
        return Estimate(_INSTRUCTION_TOKENS + estimate_tokens(shown), _VERDICT_TOKENS * len(self.assertions))

    def perform(self, keys: Sequence[str], meter: Meter) -> dict[str, Verdict]:
        asked = {key: self.assertions[self.keys.index(key)] for key in keys}
        verdicts = self._rule(asked, meter)
        if misquoted := {key: asked[key] for key, verdict in verdicts.items() if verdict.state == "ungraded"}:
            reminder = "\n\nCopy each quote exactly from the run, or leave it empty."
            for key in misquoted:
                del verdicts[key]
            # The sound verdicts are paid for, and are kept even if asking again fails.
            with suppress(JobError):
                verdicts |= self._rule(misquoted, meter, reminder)
        return verdicts

    def _rule(self, asked: dict[str, Assertion], meter: Meter, reminder: str = "") -> dict[str, Verdict]:
        case, assertions, room = self.attempt.case, list(asked.values()), self._room()
        shown = describe_attempt(self.attempt, room * 3 // 4)
        turns = [f"{turn.role}: {turn.content}" for turn in case.history]
        inputs = [f"path: {file.path}\n{file_text(file)}" for file in case.files]
        request = render_prompt(
            __package__,
            "judge_request.md.j2",
            task=cut("\n\n".join([*turns, case.prompt]), room // 8),
            inputs=cut("\n\n".join(share_out(inputs, room // 10)), room // 8),
            run=shown,
            assertions=assertions,
        )
        system = render_prompt(__package__, "judge_system.md.j2")
        messages = [Message("system", system), Message("user", request + reminder)]
        rulings = converse(self.model, messages, lambda reply: _in_asked_order(reply, assertions), meter)
        pairs = zip(asked, rulings.expectations, strict=True)
        return {key: self._verdict(asked[key], ruling, shown) for key, ruling in pairs}

    def _room(self) -> int:
        """How many characters of the task and the run fit the judge's context, in the run's own script."""
        context = context_size(self.model) or _ASSUMED_CONTEXT_TOKENS
        listed = sum(estimate_tokens(assertion.text) for assertion in self.assertions)
        tokens = max(context - 2 * self.model.reply_tokens - _INSTRUCTION_TOKENS - listed, context // 4)
        sample = describe_attempt(self.attempt, _MOST_SHOWN_BYTES)
        bytes_per_char = len(sample.encode()) / len(sample)
        return int(min(tokens * _CAUTIOUS_BYTES_PER_TOKEN, _MOST_SHOWN_BYTES) / bytes_per_char)

    def _verdict(self, assertion: Assertion, ruling: Ruling, shown: str) -> Verdict:
        evidence, quote, record = (ruling.evidence or "").strip(), ruling.quote or "", self.attempt.record
        if not is_quoted(quote, record, shown):
            return Verdict(None, "The judge twice quoted text that is not in the output.", "ungraded")
        if ruling.blocked and not ruling.passed:
            return Verdict(None, evidence or "The environment made this impossible.", "blocked", quote)
        if not evidence:
            return Verdict(False, "The judge gave no evidence.", quote=quote)
        if assertion.kind != "rubric":
            return Verdict(bool(ruling.passed), evidence, quote=quote)
        score, scale, threshold = ruling.score or 0, assertion.params["scale"], assertion.params["threshold"]
        low = assertion.params.get("low", 1)
        share = (score - low) / (scale - low) if assertion.params.get("fractional") else None
        evidence = f"{score:g} of {scale:g}, needing {threshold:g}. {evidence}"
        return Verdict(score >= threshold, evidence, quote=quote, score=share)


def submit_judging(
    scheduler: Scheduler, judge: ModelSettings, attempt: Attempt, assertions: Sequence[Assertion]
) -> Sequence[Future[Outcome]]:
    """A `Verdict` for each assertion."""
    record = attempt.record
    seen = [attempt.case.input_fingerprint, record.output_hash, record.stop_reason, attempt.tools]
    common = digest_value(["judge", JUDGE_VERSION, model_identity(judge), seen])
    keys = tuple(digest_value([common, assertion.identity]) for assertion in assertions)
    return scheduler.submit(JudgeJob(judge, replace(attempt, snapshot=None), tuple(assertions), keys))
