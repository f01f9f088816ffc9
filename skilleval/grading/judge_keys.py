"""What a verdict is stored under, and when a stored one no longer stands."""

import re

from skilleval.checks.verdict import Verdict
from skilleval.documents.reading import is_document, is_image
from skilleval.grading.verdicts import Attempt
from skilleval.models.chat import model_identity
from skilleval.models.providers import context_size
from skilleval.project.files import File, digest_value
from skilleval.project.model_settings import ModelSettings
from skilleval.suites.suite import Assertion

# Raising this has every stored verdict bought again.
JUDGE_VERSION = 1
_NAMES_THE_EXPECTED_OUTPUT = re.compile(r"expected[ _]output", re.IGNORECASE)


class Judgement(Verdict, frozen=True):
    """A verdict as it is stored, with what the judge was not shown."""

    edition: int = 1
    """1 was shown no expected output and no text of the skill, and had less room."""
    wants_skill_text: bool = False
    cut_to_tokens: int | None = None
    lacked_images: bool = False


def run_as_judged(judge: ModelSettings, attempt: Attempt) -> str:
    """A digest of the judge and of all that it sees of the run. A change here discards paid verdicts."""
    case, record = attempt.case, attempt.record
    seen: list[object] = [case.input_fingerprint, record.output_hash, record.stop_reason, attempt.tools]
    # Edition 1 saw nothing of these.
    read = [
        file.path for file in (*record.files, *case.files) if is_document(file.path) or is_image(file.path)
    ]
    seen += [{"read": sorted(read), "deleted": sorted(record.deleted)}] if read or record.deleted else []
    return digest_value(["judge", JUDGE_VERSION, model_identity(judge), seen])


def verdict_key(
    run: str, assertion: Assertion, expected: str = "", skill_texts: list[File] | None = None
) -> str:
    references = [expected, [(file.path, file.digest) for file in skill_texts or ()]]
    return digest_value([run, assertion.identity, *(references if any(references) else [])])


def outlives_its_references(stored: Judgement, assertion: Assertion) -> bool:
    """Whether a verdict under the bare key serves where there is an expected output or a skill's text."""
    lacked_it = stored.passed is not True and _NAMES_THE_EXPECTED_OUTPUT.search(assertion.text)
    return stored.edition == 1 and not lacked_it


class EarlierRoom:
    """Edition 1 gave the run three quarters of its room, and the trace half of that."""

    def __init__(self, attempt: Attempt) -> None:
        record = attempt.record
        trace = sum(
            len(f"{step.tool} {step.arguments}{step.result}".encode(errors="replace"))
            for step in record.steps
        )
        output = len(record.answer.encode(errors="replace"))
        output += sum(len(file.content) for file in record.files if b"\0" not in file.content[:8000])
        self._needed = max(output + trace, 2 * trace) * 4 // 3

    def was_too_small(self, judge: ModelSettings) -> bool:
        # Looking a context up loads litellm, and no hosted judge had less room than this.
        if not judge.context_tokens and self._needed < 5000:
            return False
        context = context_size(judge) or 32_000
        return self._needed > min(2.5 * max(context - 2 * judge.reply_tokens - 400, context // 4), 300_000)
