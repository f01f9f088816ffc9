"""A run as files that people and other tools can read."""

import os
import shutil
from pathlib import Path, PurePosixPath
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from skilleval.analysis.runs import Expectation, RunResult
from skilleval.evaluation.harness import GradedRun
from skilleval.execution.records import Obstacle, RunRecord
from skilleval.models.chat import Message
from skilleval.project.files import digest_bytes, write_file
from skilleval.project.paths import model_slug, safe_name
from skilleval.project.records import FORMAT, write_record

RESPONSE = "response.md"


class Transcript(Struct, frozen=True):
    answer: str
    messages: tuple[Message, ...]
    stop_reason: str
    skill_loaded: bool | None = None
    obstacles: tuple[Obstacle, ...] = ()
    sampling: dict[str, Any] = {}
    format: int = FORMAT


class Timing(Struct, frozen=True):
    total_tokens: int | None
    input_tokens: int | None
    output_tokens: int | None
    duration_ms: int
    total_duration_seconds: float
    model: str
    cost_usd: float | None
    format: int = FORMAT


class GradingSummary(Struct, frozen=True):
    passed: int
    failed: int
    total: int
    """Graded assertions."""
    pass_rate: float | None


class Grading(Struct, frozen=True):
    expectations: tuple[Expectation, ...]
    summary: GradingSummary
    judge_model: str | None
    output_hash: str
    format: int = FORMAT


def case_folder(case_id: str) -> str:
    """Distinct for distinct ids, and never the name of one of the iteration's own files."""
    name = safe_name(case_id)
    reserved = name == "skill-snapshot" or name.endswith(".json")
    return name if name == case_id and not reserved else f"{name}-{digest_bytes(case_id.encode())[:6]}"


def write_run(iteration_folder: Path, run: GradedRun) -> RunResult:
    """Write its folder, and return the result with `folder` set. A run that failed has none."""
    result, record = run.result, run.record
    if record is None:
        return result
    relative = f"{case_folder(result.case)}/{model_slug(result.model)}/{result.arm}/run-{result.repeat}"
    folder = iteration_folder / relative
    _write_outputs(folder / "outputs", record)
    transcript = Transcript(
        record.answer,
        record.messages,
        record.stop_reason,
        record.skill_loaded,
        record.obstacles,
        record.sampling,
    )
    write_record(folder / "transcript.json", transcript)
    write_record(folder / "timing.json", _timing(result.model, record))
    write_record(folder / "grading.json", _grading(result))
    return replace(result, folder=relative)


def _write_outputs(folder: Path, record: RunRecord) -> None:
    if record.files or (folder.is_dir() and os.listdir(folder) != [RESPONSE]):
        shutil.rmtree(folder, ignore_errors=True)
    write_file(folder / RESPONSE, record.answer)
    for file in record.files:
        # A store may come from elsewhere, so its paths are not trusted.
        parts = [part for part in PurePosixPath(file.path).parts if part not in ("/", "//", "..")]
        if parts:
            write_file(folder.joinpath(*(["written"] if parts[0] == RESPONSE else []), *parts), file.content)


def _timing(model: str, record: RunRecord) -> Timing:
    read, written = record.usage.input_tokens, record.usage.output_tokens
    total = None if read is None or written is None else read + written
    milliseconds = round(record.seconds * 1000)
    return Timing(total, read, written, milliseconds, milliseconds / 1000, model, record.usage.cost_usd)


def _grading(result: RunResult) -> Grading:
    graded = [expectation.passed for expectation in result.expectations if expectation.passed is not None]
    passed, total = sum(graded), len(graded)
    summary = GradingSummary(passed, total - passed, total, round(passed / total, 4) if total else None)
    return Grading(result.expectations, summary, result.judge_model, result.output_hash)
