"""What runs produced, cut so that a report stays small however much a model wrote."""

import base64
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from skilleval.evaluation.run_folders import RESPONSE, Transcript
from skilleval.project.files import File
from skilleval.project.records import read_optional
from skilleval.reports.formatting import excerpt

TEXT_BUDGET = 3_000_000
IMAGE_BUDGET = 3_000_000
_LONGEST_TEXT = 40_000
# About what a turn or a file takes up with little of its text.
_ITEM_SIZE = 250
_IMAGE_TYPES = {
    ".png": "png",
    ".jpg": "jpeg",
    ".jpeg": "jpeg",
    ".gif": "gif",
    ".webp": "webp",
    ".svg": "svg+xml",
}


class ShownTurn(Struct, frozen=True):
    """A message, a tool call or a tool's result."""

    heading: str
    text: str
    failed: bool = False


class ShownFile(Struct, frozen=True):
    path: str
    size: int
    text: str | None
    image: str | None
    """A data address for an `img` element, in which an SVG's scripts and links are dead."""


class Output(Struct, frozen=True, kw_only=True):
    answer: str
    call_count: int
    turns: list[ShownTurn]
    turns_cut: int
    files: list[ShownFile]
    files_cut: int


def fair_limit(lengths: Iterable[int], budget: int) -> int:
    """The length to cut texts at so that they fit the budget together. Short ones stay whole."""
    waiting = sorted(lengths, reverse=True)
    while waiting and waiting[-1] * len(waiting) <= budget:
        budget -= waiting.pop()
    return min(budget // len(waiting), _LONGEST_TEXT) if waiting else _LONGEST_TEXT


class OutputReader:
    """Runs get equal shares of a report's text. Pictures are embedded until their budget is spent."""

    def __init__(self, run_count: int) -> None:
        self._share = TEXT_BUDGET // max(run_count, 1) // 3  # each for the answer, the turns and the files
        self._max_items = self._share // _ITEM_SIZE
        self._image_bytes_left = IMAGE_BUDGET

    def read(self, folder: Path) -> Output | None:
        transcript = read_optional(folder / "transcript.json", Transcript)
        if transcript is None:
            return None
        turns, outputs = list(_turns(transcript)), folder / "outputs"
        paths = sorted(_files_made(str(outputs)))
        return Output(
            answer=excerpt(transcript.answer, min(self._share, _LONGEST_TEXT)),
            call_count=sum(len(message.tool_calls) for message in transcript.messages),
            turns=self._fit_turns(turns[: self._max_items]),
            turns_cut=len(turns[self._max_items :]),
            files=self._fit_files(outputs, paths[: self._max_items]),
            files_cut=len(paths[self._max_items :]),
        )

    def _fit_turns(self, turns: list[ShownTurn]) -> list[ShownTurn]:
        limit = fair_limit((len(turn.text) for turn in turns), self._share)
        return [replace(turn, text=excerpt(turn.text, limit)) for turn in turns]

    def _fit_files(self, outputs: Path, paths: list[str]) -> list[ShownFile]:
        files = [File(path, (outputs / path).read_bytes()) for path in paths]
        texts = [file.text for file in files]
        limit = fair_limit((len(text) for text in texts if text), self._share)
        return [
            ShownFile(file.path, len(file.content), text and excerpt(text, limit), self._image(file))
            for file, text in zip(files, texts, strict=True)
        ]

    def _image(self, file: File) -> str | None:
        kind = _IMAGE_TYPES.get(Path(file.path).suffix.lower())
        if kind is None or len(file.content) > self._image_bytes_left:
            return None
        self._image_bytes_left -= len(file.content)
        return f"data:image/{kind};base64,{base64.b64encode(file.content).decode()}"


def _files_made(outputs: str) -> Iterator[str]:
    for folder, _, names in os.walk(outputs):
        paths = (f"{folder}/{name}"[len(outputs) + 1 :] for name in names)
        yield from (path for path in paths if path != RESPONSE)


def _turns(transcript: Transcript) -> Iterator[ShownTurn]:
    """What led up to the answer. The system prompt is left out: it would repeat the skill in every run."""
    tools = {call.id: call.name for message in transcript.messages for call in message.tool_calls}
    for number, message in enumerate(transcript.messages, 1):
        is_answer = number == len(transcript.messages) and message.content == transcript.answer
        if message.role == "tool":
            yield ShownTurn(
                f"Result of {tools.get(message.tool_call_id or '')}", message.content, message.failed
            )
        elif message.content and message.role != "system" and not is_answer:
            yield ShownTurn(message.role.capitalize(), message.content)
        yield from (ShownTurn(f"Call to {call.name}", call.arguments) for call in message.tool_calls)
