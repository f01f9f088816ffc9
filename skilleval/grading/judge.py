"""The judge: one call for a run's unjudged assertions, and one stored verdict for each."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from skilleval.documents.reading import is_document, is_image
from skilleval.grading.judge_keys import (
    EarlierRoom,
    Judgement,
    outlives_its_references,
    run_as_judged,
    verdict_key,
)
from skilleval.grading.judge_request import (
    INSTRUCTION_TOKENS,
    MISQUOTED,
    MOST_PICTURES,
    MOST_SHOWN_BYTES,
    PICTURE_TOKENS,
    JudgeRequest,
    fitted_transcript,
    room_of,
)
from skilleval.grading.references import skill_texts
from skilleval.grading.rulings import ReplyReader, Ruling
from skilleval.grading.shown_files import TAKE_IMAGES
from skilleval.grading.transcript import MORE_CONTEXT
from skilleval.grading.verdicts import Attempt
from skilleval.models.asking import converse
from skilleval.models.providers import takes_images
from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.jobs import Estimate, JobError, JobKind, Meter, Outcome, Scheduler, result_of
from skilleval.suites.suite import Assertion

_VERDICT_TOKENS = 100
_REMINDER = "\n\nCopy each quote exactly from the run, or leave it empty."
_WITHOUT_THE_SKILL = "Not graded: it cannot be decided without the skill's own text."


class JudgeJob:
    """It waits in a queue with many others, so it holds a way to load its run and not the run's files."""

    kind: JobKind = "judge"

    def __init__(
        self,
        model: ModelSettings,
        attempt: Attempt,
        asked: dict[str, Assertion],
        reload: Callable[[], Attempt] | None = None,
        whole_skill: bool = False,
    ) -> None:
        self.model, self.keys, self._asked, self._whole_skill = model, tuple(asked), asked, whole_skill
        self._load = reload or partial(_itself, attempt)
        self._earlier_room, self._tokens = EarlierRoom(attempt), _likely_tokens(attempt)
        texts = skill_texts(attempt.snapshot, list(asked.values()), whole_skill)
        self._tokens += min(sum(len(file.content) for file in texts), MOST_SHOWN_BYTES) // 4

    def __getstate__(self) -> dict[str, Any]:
        """A worker on another machine cannot read the store."""
        return {**vars(self), "_load": partial(_itself, self._load())}

    def estimate(self) -> Estimate:
        tokens = min(self._tokens, self.model.context_tokens or self._tokens)
        return Estimate(INSTRUCTION_TOKENS + tokens, _VERDICT_TOKENS * len(self.keys))

    def is_outdated(self, stored: bytes) -> bool:
        """Whether the judge would now be shown more of the run."""
        earlier = msgspec.json.decode(stored, type=Judgement)
        if earlier.edition == 1:
            return self._earlier_room.was_too_small(self.model)
        has_more_room = earlier.cut_to_tokens is not None and room_of(self.model) > earlier.cut_to_tokens
        return has_more_room or (earlier.lacked_images and takes_images(self.model))

    def perform(self, keys: Sequence[str], meter: Meter) -> dict[str, Judgement]:
        attempt, asked = self._load(), {key: self._asked[key] for key in keys}
        verdicts = self._rule(attempt, asked, meter)
        if misquoted := {key: asked[key] for key in keys if verdicts[key].evidence == MISQUOTED}:
            for key in misquoted:
                del verdicts[key]
            # The sound verdicts are paid for, and are kept even if asking again fails.
            with suppress(JobError):
                verdicts |= self._rule(attempt, misquoted, meter, _REMINDER)
        return verdicts

    def _rule(
        self, attempt: Attempt, asked: dict[str, Assertion], meter: Meter, reminder: str = "", share: int = 1
    ) -> dict[str, Judgement]:
        assertions = list(asked.values())
        texts = skill_texts(attempt.snapshot, assertions, self._whole_skill)
        told = "\n".join(assertion.text for assertion in assertions)
        shown = fitted_transcript(attempt, self.model, room_of(self.model) // share, told, texts)
        request = JudgeRequest(shown, assertions)
        try:
            rulings = converse(self.model, request.messages(reminder), ReplyReader(assertions), meter)
        except JobError as error:
            # Tokens are only estimated, and a table of figures takes many.
            if error.kind != "context" or share > 2:
                raise
            return self._rule(attempt, asked, meter, reminder, share * 2)
        pairs = zip(asked, rulings.expectations, strict=True)
        return {key: self._judgement(request, asked[key], ruling) for key, ruling in pairs}

    def _judgement(self, request: JudgeRequest, assertion: Assertion, ruling: Ruling) -> Judgement:
        if ruling.show_skill and not ruling.skill_only:
            return Judgement(None, _WITHOUT_THE_SKILL, "ungraded", edition=2, wants_skill_text=True)
        verdict, cures = request.verdict(assertion, ruling), {gap.cure for gap in request.shown.gaps}
        is_open = verdict.passed is None
        return Judgement(
            **asdict(replace(verdict, needs_skill=ruling.skill_only)),
            edition=2,
            cut_to_tokens=room_of(self.model) if is_open and MORE_CONTEXT in cures else None,
            lacked_images=is_open and TAKE_IMAGES in cures,
        )


def _itself(attempt: Attempt) -> Attempt:
    return attempt


def _likely_tokens(attempt: Attempt) -> int:
    """Without opening a document, which a plan should not wait for."""
    case, record = attempt.case, attempt.record
    files = (*record.files, *case.files, *case.world.workspace)
    texts = [case.prompt, case.expected_output, record.answer, *(step.result for step in record.steps)]
    size = sum(len(text.encode(errors="replace")) for text in texts)
    size += sum(
        len(file.content) for file in files if is_document(file.path) or b"\0" not in file.content[:8000]
    )
    pictures = min(sum(is_image(file.path) for file in files), MOST_PICTURES)
    return min(size, MOST_SHOWN_BYTES) // 4 + PICTURE_TOKENS * pictures


def submit_judging(
    scheduler: Scheduler,
    judge: ModelSettings,
    attempt: Attempt,
    assertions: Sequence[Assertion],
    reload: Callable[[], Attempt] | None = None,
    whole_skill: bool = False,
) -> Sequence[Future[Outcome]]:
    """A `Judgement` for each assertion. `whole_skill` is for those that wanted the skill's text."""
    run = run_as_judged(judge, attempt)
    job = partial(JudgeJob, judge, attempt, reload=reload, whole_skill=whole_skill)
    keys, futures = [], {}
    for assertion in assertions:
        texts = skill_texts(attempt.snapshot, [assertion], whole_skill)
        keys.append(key := verdict_key(run, assertion, attempt.case.expected_output, texts))
        if key != (bare := verdict_key(run, assertion)) and not whole_skill:
            (found,) = scheduler.stored_only().submit(job({bare: assertion}))
            stored = result_of(found, Judgement) if found.done() else None
            if isinstance(stored, Judgement) and outlives_its_references(stored, assertion):
                futures[key] = found
    if asked := {key: each for key, each in zip(keys, assertions, strict=True) if key not in futures}:
        futures |= zip(asked, scheduler.submit(job(asked)), strict=True)
    return tuple(futures[key] for key in keys)
