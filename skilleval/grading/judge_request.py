"""One request to a judge, and the verdicts that its reply amounts to."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from skilleval.checks.verdict import Verdict
from skilleval.documents.reading import is_document, is_image
from skilleval.grading.arm_masking import Mask
from skilleval.grading.quotes import is_quoted
from skilleval.grading.rulings import Ruling, undecided
from skilleval.grading.shown_files import TAKE_IMAGES, Gap
from skilleval.grading.transcript import Transcript, transcribe
from skilleval.grading.verdicts import Attempt
from skilleval.models.chat import Image, Message, Part, Text
from skilleval.models.providers import context_size, takes_images
from skilleval.project.files import File
from skilleval.project.model_settings import ModelSettings
from skilleval.project.templates import render_prompt
from skilleval.project.tokens import estimate_tokens
from skilleval.suites.skill_only import is_named
from skilleval.suites.suite import Assertion

INSTRUCTION_TOKENS = 700
PICTURE_TOKENS = 1600
MOST_SHOWN_BYTES = 1_000_000
MOST_PICTURES = 12
MISQUOTED = "The judge twice quoted text that is not in the output."
_ASSUMED_CONTEXT_TOKENS = 32_000
_CAUTIOUS_BYTES_PER_TOKEN = 2.5
_MOST_LISTED_GAPS = 20


def room_of(judge: ModelSettings) -> int:
    """In tokens: the judge's context, less its reply."""
    context = context_size(judge) or _ASSUMED_CONTEXT_TOKENS
    return context - min(judge.reply_tokens, context // 2)


def fitted_transcript(
    attempt: Attempt,
    judge: ModelSettings,
    tokens: int,
    told: str = "",
    skill_texts: Sequence[File] = (),
    verbatim: bool = False,
) -> Transcript:
    """As much as fits so many tokens, in the run's own script. `told` is what else the judge will read."""
    case, files = attempt.case, (*attempt.record.files, *attempt.case.files, *attempt.case.world.workspace)
    known = "\n".join([told, case.prompt, case.expected_output, *(turn.content for turn in case.history)])
    known += "".join(f"\n{file.path}" for file in (*case.files, *case.world.workspace))
    mask = Mask() if skill_texts else Mask(attempt.snapshot, known)
    has_pictures = any(is_image(file.path) or is_document(file.path) for file in files) and takes_images(
        judge
    )
    pictures = max(1, min(MOST_PICTURES, tokens // 2 // PICTURE_TOKENS)) if has_pictures else 0
    shown = transcribe(attempt, MOST_SHOWN_BYTES, mask, pictures, skill_texts, verbatim)
    left = tokens - INSTRUCTION_TOKENS - estimate_tokens(told) - PICTURE_TOKENS * len(shown.pictures)
    room = min(max(left, tokens // 4) * _CAUTIOUS_BYTES_PER_TOKEN, MOST_SHOWN_BYTES)
    text = "".join([shown.task, shown.expected, shown.inputs, shown.skill_text, shown.run])
    if (size := len(text.encode(errors="replace"))) <= room:
        return shown
    return transcribe(attempt, int(room * len(text) / size), mask, pictures, skill_texts, verbatim)


def with_pictures(text: str, *transcripts: tuple[str, Transcript]) -> str | tuple[Part, ...]:
    """A request after the pictures of each transcript, under its label."""
    parts: list[Part] = []
    for label, transcript in transcripts:
        for number, picture in enumerate(transcript.pictures, 1):
            parts += [Text(f"{label} {number}:"), Image(picture.media_type, picture.content)]
    return (*parts, Text(text)) if parts else text


class JudgeRequest:
    def __init__(self, shown: Transcript, assertions: Sequence[Assertion]) -> None:
        self.shown, self._assertions = shown, assertions

    def messages(self, reminder: str = "") -> list[Message]:
        gaps = [gap.cause for gap in self.shown.gaps[-_MOST_LISTED_GAPS:]]
        request = render_prompt(
            __package__, "judge_request.md.j2", shown=self.shown, gaps=gaps, assertions=self._assertions
        )
        return [
            Message("system", render_prompt(__package__, "judge_system.md.j2")),
            Message("user", with_pictures(request + reminder, ("Picture", self.shown))),
        ]

    def verdict(self, assertion: Assertion, ruling: Ruling) -> Verdict:
        evidence, quote = (ruling.evidence or "").strip(), (ruling.quote or "").strip()
        if not is_quoted(quote, [self.shown.run, *self.shown.quotable]):
            if not self.shown.pictures:
                return Verdict(None, MISQUOTED, "ungraded")
            quote = ""  # It may have been read in a picture, where it cannot be looked up.
        if ruling.blocked and not ruling.passed:
            return Verdict(None, evidence or "The environment made this impossible.", "blocked", quote)
        if gap := self._deciding_gap(assertion, ruling):
            cause = f"Not graded, as {gap.cause}. To grade it, {gap.cure}. {evidence}".strip()
            return Verdict(None, cause, "blocked" if gap.cure == TAKE_IMAGES else "ungraded")
        if undecided(ruling, assertion) or (ruling.skill_only and ruling.unseen):
            return Verdict(None, f"The judge could not tell. {evidence}".strip(), "ungraded")
        if not evidence:
            return Verdict(bool(assertion.params.get("negate")), "The judge gave no evidence.", quote=quote)
        return _scored(assertion, ruling, evidence, quote)

    def _deciding_gap(self, assertion: Assertion, ruling: Ruling) -> Gap | None:
        """What the verdict may lie in. Unless the judge says, one that rests on an absence is in doubt."""
        gaps = self.shown.gaps
        named = [gap for gap in gaps if gap.path and is_named(PurePosixPath(gap.path).name, assertion.text)]
        if ruling.unseen is not None:
            said = f"{assertion.text} {ruling.evidence}"
            ranked = sorted(gaps, key=lambda gap: (not (gap.path and gap.path in said), gap.kind == "aside"))
            return ranked[0] if ruling.unseen and gaps else None
        names_a_file = any(is_named(PurePosixPath(path).name, assertion.text) for path in self.shown.written)
        doubtful = () if ruling.quote else ("text",) if ruling.passed or names_a_file else ("text", "picture")
        return next((gap for gap in (*named, *gaps) if gap in named or gap.kind in doubtful), None)


def _scored(assertion: Assertion, ruling: Ruling, evidence: str, quote: str) -> Verdict:
    if assertion.kind != "rubric":
        return Verdict(bool(ruling.passed), evidence, quote=quote)
    score, params = ruling.score or 0, assertion.params
    low, top, needed = params.get("low", 1), params["scale"], params["threshold"]
    share = (score - low) / (top - low) if params.get("fractional") else None
    return Verdict(
        score >= needed, f"{score:g} of {top:g}, needing {needed:g}. {evidence}", quote=quote, score=share
    )
