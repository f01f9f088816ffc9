"""What runs produced, cut so that a report stays small however much a model wrote."""

import base64
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from skilleval.evaluation.run_folders import RESPONSE, Transcript
from skilleval.execution.records import RunRecord, Step
from skilleval.project.files import File
from skilleval.project.records import read_optional
from skilleval.reports.formatting import excerpt

TEXT_BUDGET = 3_000_000
IMAGE_BUDGET = 3_000_000
_LONGEST_TEXT = 40_000
# About what a step or a file takes up with little of its text.
_ITEM_SIZE = 400
_IMAGE_TYPES = {
    ".png": "png",
    ".jpg": "jpeg",
    ".jpeg": "jpeg",
    ".gif": "gif",
    ".webp": "webp",
    ".svg": "svg+xml",
}


class ShownFile(Struct, frozen=True):
    path: str
    size: int
    text: str | None
    image: str | None
    """A data address for an `img` element, in which an SVG's scripts and links are dead."""


class Output(Struct, frozen=True):
    answer: str
    steps: tuple[Step, ...]
    step_count: int
    files: tuple[ShownFile, ...]
    file_count: int


def fair_limit(lengths: Iterable[int], budget: int) -> int:
    """The length to cut texts at so that they fit the budget together. Short ones stay whole."""
    waiting = sorted(lengths, reverse=True)
    while waiting and waiting[-1] * len(waiting) <= budget:
        budget -= waiting.pop()
    return min(budget // len(waiting), _LONGEST_TEXT) if waiting else _LONGEST_TEXT


class OutputReader:
    """Runs get equal shares of a report's text. Pictures are embedded until their budget is spent."""

    def __init__(self, run_count: int) -> None:
        self._share = TEXT_BUDGET // max(run_count, 1) // 3  # each for the answer, the trace and the files
        self._max_items = max(self._share // _ITEM_SIZE, 3)
        self._image_bytes_left = IMAGE_BUDGET

    def read(self, folder: Path) -> Output | None:
        transcript = read_optional(folder / "transcript.json", Transcript)
        if transcript is None:
            return None
        steps = RunRecord(transcript.answer, transcript.messages).steps
        outputs = folder / "outputs"
        paths = sorted(path for path in outputs.rglob("*") if path != outputs / RESPONSE and path.is_file())
        answer = excerpt(transcript.answer, min(self._share, _LONGEST_TEXT))
        return Output(answer, self._steps(steps), len(steps), self._files(outputs, paths), len(paths))

    def _steps(self, steps: list[Step]) -> tuple[Step, ...]:
        kept = steps[: self._max_items]
        limit = fair_limit(
            (len(text) for step in kept for text in (step.arguments, step.result)), self._share
        )
        return tuple(
            replace(step, arguments=excerpt(step.arguments, limit), result=excerpt(step.result, limit))
            for step in kept
        )

    def _files(self, outputs: Path, paths: list[Path]) -> tuple[ShownFile, ...]:
        files = [
            File(path.relative_to(outputs).as_posix(), path.read_bytes()) for path in paths[: self._max_items]
        ]
        texts = [file.text for file in files]
        limit = fair_limit((len(text) for text in texts if text), self._share)
        return tuple(
            ShownFile(file.path, len(file.content), text and excerpt(text, limit), self._image(file))
            for file, text in zip(files, texts, strict=True)
        )

    def _image(self, file: File) -> str | None:
        kind = _IMAGE_TYPES.get(Path(file.path).suffix.lower())
        if kind is None or len(file.content) > self._image_bytes_left:
            return None
        self._image_bytes_left -= len(file.content)
        return f"data:image/{kind};base64,{base64.b64encode(file.content).decode()}"
