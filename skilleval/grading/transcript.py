"""A task and its run as a judge sees them: each thing once, with nothing of the arm, cut to fit."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from skilleval.documents.contents import Picture
from skilleval.documents.reading import is_document, is_image
from skilleval.execution.records import UNTRACED_TOOLS, ToolStep
from skilleval.grading.arm_masking import Mask
from skilleval.grading.context_fitting import Repeats, in_arguments, share_out, shares
from skilleval.grading.shown_files import Exhibit, Gallery, Gap
from skilleval.grading.verdicts import Attempt
from skilleval.models.chat import Message
from skilleval.project.files import File
from skilleval.suites.suite import Case, Turn

MORE_CONTEXT = 'name a judge_model with a larger context, set its "context_tokens", or use a typed check'
_OUR_TAGS = re.compile(
    r"<(?=\s*/?\s*(?:run|answer|file_written|files_deleted|tool_trace|environment_note|skill_text"
    r"|conversation|user_said|assistant_said)\b)",
    re.IGNORECASE,
)
_MOST_FILES = 100
# Of the room, where not all fits.
_WEIGHTS = {"output": 6, "trace": 3, "task": 3, "inputs": 2, "skill": 2}
_WHAT_IS_CUT = {
    "output": "the answer or the files written",
    "trace": "the trace",
    "task": "the task or the expected output",
    "inputs": "the input files",
    "skill": "the skill's text",
}


class Transcript(Struct, frozen=True):
    task: str
    expected: str
    inputs: str
    skill_text: str
    run: str
    gaps: tuple[Gap, ...]
    pictures: tuple[Picture, ...]
    written: tuple[str, ...]
    """The paths of the run's files that are shown."""
    quotable: tuple[str, ...]
    """The run in other forms than `run`, which an honest quote may also follow."""

    @property
    def is_cut(self) -> bool:
        return any(gap.cure == MORE_CONTEXT for gap in self.gaps)


def describe_attempt(attempt: Attempt, max_chars: int) -> str:
    """The run alone."""
    return transcribe(replace(attempt, case=Case("", "")), max_chars).run


def transcribe(
    attempt: Attempt,
    max_chars: int,
    mask: Mask | None = None,
    most_pictures: int = 0,
    skill_texts: Sequence[File] = (),
    verbatim: bool = False,
) -> Transcript:
    """`verbatim` leaves a repeated text wherever it stands."""
    case, record, mask = attempt.case, attempt.record, mask or Mask()
    gallery, repeats = Gallery(most_pictures), Repeats(kept=verbatim)
    written, given = (
        _exhibits(record.files, gallery),
        _exhibits((*case.files, *case.world.workspace), gallery),
    )
    whole = {
        "output": [repeats.once(record.answer, "the answer"), *_file_texts(written, repeats, "the file")],
        "inputs": _file_texts(given, repeats, "the input"),
        "task": [_task(case), case.expected_output],
        "skill": [f"path: {file.path}\n{file.text}" for file in skill_texts],
    }
    whole["trace"] = [mask(text) for text in _events(attempt, mask, repeats)]
    whole["output"] = [mask(text) for text in whole["output"]]
    rooms = shares([sum(map(len, whole[part])) for part in _WEIGHTS], max_chars, list(_WEIGHTS.values()))
    shown = {part: share_out(whole[part], room) for part, room in zip(_WEIGHTS, rooms, strict=True)}
    gaps = [each.gap for each in written if each.gap]
    gaps += [replace(each.gap, kind="aside") for each in given if each.gap]
    gaps += [_cut_gap(part) for part in _WEIGHTS if shown[part] != whole[part]]
    if (more := len(record.files) - _MOST_FILES) > 0:
        gaps.append(Gap("text", f"{more} more files were written than are shown", "use a typed check"))
    if (more := len(case.files) + len(case.world.workspace) - _MOST_FILES) > 0:
        gaps.append(Gap("aside", f"{more} more files were given than are shown", "use a command check"))
    if attempt.tools == UNTRACED_TOOLS:
        gaps.append(Gap("aside", "the agent reports no tool calls", "assert on its answer or its files"))
    return Transcript(
        task=shown["task"][0],
        expected=shown["task"][1],
        inputs="\n\n".join(shown["inputs"]),
        skill_text=_OUR_TAGS.sub("&lt;", "\n\n".join(shown["skill"])),
        run=_run(attempt, shown["output"], shown["trace"], mask),
        gaps=tuple(gaps),
        pictures=tuple(gallery.pictures),
        written=tuple(each.path for each in written),
        quotable=(record.answer, *(each.words for each in written), *_plain_arguments(attempt, mask)),
    )


def _exhibits(files: Sequence[File], gallery: Gallery) -> list[Exhibit]:
    """Images get the room for pictures before a long PDF does."""
    first = sorted(files, key=lambda file: not (is_image(file.path) or is_document(file.path)))[:_MOST_FILES]
    made = {
        file.path: gallery.exhibit(file) for file in sorted(first, key=lambda file: not is_image(file.path))
    }
    return [made[file.path] for file in files if file.path in made]


def _file_texts(exhibits: Sequence[Exhibit], repeats: Repeats, what: str) -> list[str]:
    return [f"path: {each.path}\n{repeats.once(each.text, f'{what} {each.path}')}" for each in exhibits]


def _task(case: Case) -> str:
    system = [f"system: {case.world.system_prompt}"] if case.world.system_prompt else []
    return "\n\n".join([*system, *map(_earlier_turn, case.history), case.prompt])


def _earlier_turn(turn: Turn) -> str:
    calls = "".join(f"\n(called {call.name} {call.arguments})" for call in turn.tool_calls)
    return f"{turn.role}: {turn.content}{calls}"


def _events(attempt: Attempt, mask: Mask, repeats: Repeats) -> list[str]:
    """The tool calls and, in a conversation, what either side said between them."""
    record, texts, number = attempt.record, [], 0
    events: Sequence[ToolStep | Message] = record.timeline if record.user_messages else record.steps
    for event in events:
        if isinstance(event, Message):
            is_answer = event is events[-1] and event.text.strip() in record.answer
            texts.append(_tagged(f"{event.role}_said", "[the answer, below]" if is_answer else event.text))
        elif not mask.hides(event):
            number += 1
            arguments = in_arguments(event.arguments, lambda text: mask(repeats.once(text)))
            result = repeats.once(repeats.once(event.result), f"the result of call {number}")
            step = f"{number}. {event.tool} {arguments}\n{'FAILED: ' if event.failed else '-> '}{result}"
            texts.append(_OUR_TAGS.sub("&lt;", step))
    return texts


def _plain_arguments(attempt: Attempt, mask: Mask) -> list[str]:
    return [mask(text) for step in attempt.record.steps for text in step.texts]


def _cut_gap(part: str) -> Gap:
    kind = "text" if part in ("output", "trace") else "aside"
    return Gap(kind, f"part of {_WHAT_IS_CUT[part]} is cut", MORE_CONTEXT)  # type: ignore[arg-type]


def _run(attempt: Attempt, output: Sequence[str], events: Sequence[str], mask: Mask) -> str:
    record, (answer, *files) = attempt.record, output
    tag = "conversation" if record.user_messages else "tool_trace"
    trace = ["\n".join([f"<{tag}>", *events, f"</{tag}>"])] if events else []
    result = [_tagged("answer", answer), *(_tagged("file_written", file) for file in files)]
    result += (
        [_tagged("files_deleted", "\n".join(record.deleted[: 10 * _MOST_FILES]))] if record.deleted else []
    )
    notes = [_tagged("environment_note", mask(note)) for note in _notes(attempt)]
    return "\n".join(
        ["<run>", *(trace + result if record.user_messages else result + trace), *notes, "</run>"]
    )


def _notes(attempt: Attempt) -> list[str]:
    record = attempt.record
    notes = [f"The environment lacked: {obstacle.detail}" for obstacle in record.obstacles]
    # With a bundle, only the skill's arm can load one.
    if tools := [tool for tool in record.tools or attempt.tools if tool != "load_skill"]:
        notes.append(f"The assistant's only tools were: {', '.join(tools)}.")
    else:
        notes.append("The assistant had no tools: it could not read or write files, or run commands.")
    if record.stop_reason != "answered":
        notes.append(f"The run ended early: {record.stop_reason}.")
    return notes


def _tagged(tag: str, text: str) -> str:
    # An output must not be able to close its own element and speak as the grading instructions.
    return f"<{tag}>\n{_OUR_TAGS.sub('&lt;', text)}\n</{tag}>"
