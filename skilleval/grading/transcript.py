"""A run as a judge sees it: the answer, the files and the trace, cut to fit."""

import re

from skilleval.execution.records import RunRecord, Step
from skilleval.grading.verdicts import Attempt
from skilleval.project.files import File

_OUR_TAGS = re.compile(
    r"<(?=\s*/?\s*(?:run|answer|file_written|tool_trace|environment_note)\b)", re.IGNORECASE
)
_MOST_FILES = 100


def cut(text: str, max_chars: int) -> str:
    """The start and the end of a long text, with the cut marked."""
    if len(text) <= max_chars:
        return text
    head, tail = max_chars * 2 // 3, max_chars // 3
    return f"{text[:head]}\n[... {len(text) - head - tail} characters cut ...]\n{text[len(text) - tail :]}"


def share_out(texts: list[str], max_chars: int) -> list[str]:
    """Cut the longest texts first, until all fit."""
    left = max_chars
    for index, length in enumerate(sorted(map(len, texts))):
        if length > (share := left // (len(texts) - index)):
            return [cut(text, share) for text in texts]
        left -= length
    return texts


def file_text(file: File) -> str:
    text = file.text
    return f"[binary, {len(file.content)} bytes]" if text is None else text


def _step_text(number: int, step: Step) -> str:
    return f"{number}. {step.tool} {step.arguments}\n{'FAILED: ' if step.failed else '-> '}{step.result}"


def _notes(attempt: Attempt) -> list[str]:
    record = attempt.record
    notes = [f"The environment lacked: {obstacle.detail}" for obstacle in record.obstacles]
    if attempt.tools:
        notes.append(f"The assistant's only tools were: {', '.join(attempt.tools)}.")
    else:
        notes.append("The assistant had no tools: it could not read or write files, or run commands.")
    if record.stop_reason != "answered":
        notes.append(f"The run ended early: {record.stop_reason}.")
    if len(record.files) > _MOST_FILES:
        notes.append(f"{len(record.files) - _MOST_FILES} more files were written and are cut.")
    return notes


def _tagged(tag: str, text: str) -> str:
    # An output must not be able to close its own element and speak as the grading instructions.
    return f"<{tag}>\n{_OUR_TAGS.sub('&lt;', text)}\n</{tag}>"


def describe_attempt(attempt: Attempt, max_chars: int) -> str:
    record = attempt.record
    steps = [_step_text(number, step) for number, step in enumerate(record.steps, 1)]
    trace = "\n".join(share_out(steps, max_chars // 2))
    files = [f"path: {file.path}\n{file_text(file)}" for file in record.files[:_MOST_FILES]]
    answer, trace, *files = share_out([record.answer, trace, *files], max_chars)
    parts = [
        _tagged("answer", answer),
        *(_tagged("file_written", file) for file in files),
        *([_tagged("tool_trace", trace)] if trace else []),
        *(_tagged("environment_note", note) for note in _notes(attempt)),
    ]
    return "\n".join(["<run>", *parts, "</run>"])


def _plain(text: str) -> str:
    """Without what a judge changes when it quotes: spacing, case, emphasis, kinds of quote mark, escapes."""
    return re.sub(r"""\\[nt]|&lt;|[\s*_`<"'‘’“”\\]+""", "", text).casefold()


def is_quoted(quote: str, record: RunRecord, shown: str) -> bool:
    """Whether the quote is in the output. An ellipsis may stand for a gap."""
    output = _plain(shown) + _plain(record.answer)
    return all(_plain(piece) in output for piece in re.split(r"\.\.\.|…", quote))
