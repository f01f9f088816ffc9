"""Reading the result folders that other evaluation tools write."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from skilleval.analysis.runs import OLD_SKILL, PLACEBO, WITH_SKILL, WITHOUT_SKILL, Expectation, RunResult
from skilleval.project.documents import read_document
from skilleval.project.errors import UserError
from skilleval.project.validation import validated
from skilleval.scheduling.jobs import Failure
from skilleval.suites.values import as_keyword, as_text, as_truth

T = TypeVar("T", bound=Struct)
UNKNOWN_MODEL = "unknown model"
_ARMS = {
    WITH_SKILL: WITH_SKILL,
    "new_skill": WITH_SKILL,
    WITHOUT_SKILL: WITHOUT_SKILL,
    "no_skill": WITHOUT_SKILL,
    "baseline": WITHOUT_SKILL,
    OLD_SKILL: OLD_SKILL,
    PLACEBO: PLACEBO,
}
_VERDICT_WORDS = {"pass": True, "passed": True, "fail": False, "failed": False}
_DEEPEST_WRAPPING = 3


class _Verdict(Struct):
    """Models write these files, so a field may be of any type."""

    passed: Any = None
    passes: Any = field(default=None, name="pass")
    result: Any = None
    text: Any = None
    assertion: Any = None
    name: Any = None
    evidence: Any = None

    @property
    def outcome(self) -> bool | None:
        given = next((each for each in (self.passed, self.passes, self.result) if each is not None), None)
        return _VERDICT_WORDS.get(as_keyword(given), as_truth(given))


class _Timing(Struct):
    total_tokens: Any = None
    duration_ms: Any = None
    duration_seconds: Any = None
    total_duration_seconds: Any = None

    @property
    def seconds(self) -> float:
        in_seconds = _amount(self.duration_seconds) or _amount(self.total_duration_seconds)
        return _amount(self.duration_ms) / 1000 or in_seconds


def _amount(written: Any) -> float:
    """0 for what was not measured, which is also written as null or "N/A"."""
    return float(written) if re.fullmatch(r"\s*[0-9]{1,15}(\.[0-9]+)?\s*", as_text(written)) else 0


class _Grading(Struct):
    expectations: list[_Verdict] = []
    assertion_results: list[_Verdict] = []
    assertions: list[_Verdict] = []
    timing: _Timing | None = None


class _CaseMetadata(Struct):
    prompt: str | None = None


class _Metadata(Struct):
    skill_name: str | None = None
    executor_model: str | None = None
    timestamp: str | None = None


class _Benchmark(Struct):
    """Only its names are read. The numbers are worked out again from the runs."""

    metadata: _Metadata | None = None


class ForeignResults(Struct, frozen=True):
    name: str
    folder: Path
    iteration: int
    runs: tuple[RunResult, ...]
    prompts: dict[str, str]
    baseline_is_old_skill: bool


def read_foreign_results(folder: Path) -> ForeignResults:
    """An iteration's folder, or a workspace, of which the last iteration is read."""
    if not folder.is_dir():
        raise UserError(f"{folder}: no such folder")
    folder = _last_iteration(folder) or folder
    metadata = _read(folder / "benchmark.json", _Benchmark).metadata or _Metadata()
    # Templates leave placeholders such as <model-name> behind.
    model = metadata.executor_model if re.match(r"[^<]", metadata.executor_model or "") else None
    blank = RunResult("", model or UNKNOWN_MODEL, "", 1, finished_at=metadata.timestamp or "")
    runs: list[RunResult] = []
    prompts = {}
    for case_folder in _subfolders(folder / "runs" if (folder / "runs").is_dir() else folder):
        if case_runs := list(_case_runs(case_folder, replace(blank, case=case_folder.name))):
            runs += _with_common_texts(case_runs)
            prompts[case_folder.name] = _read(case_folder / "eval_metadata.json", _CaseMetadata).prompt or ""
    arms = {run.arm for run in runs if not run.error}
    if WITH_SKILL not in arms or not arms & {WITHOUT_SKILL, OLD_SKILL}:
        raise UserError(
            f"{folder}: found no graded runs {'of a baseline' if WITH_SKILL in arms else 'with the skill'}; "
            "expected CASE/with_skill/ and CASE/without_skill/ (or old_skill/), each with a grading.json"
        )
    if only_old := WITHOUT_SKILL not in arms:
        kept = [run for run in runs if run.arm != WITHOUT_SKILL]
        runs = [replace(run, arm=WITHOUT_SKILL) if run.arm == OLD_SKILL else run for run in kept]
    iteration = _number(folder.resolve(), "iteration")
    workspace = folder.resolve() if iteration is None else folder.resolve().parent
    name = metadata.skill_name or workspace.name.removesuffix("-workspace")
    return ForeignResults(name, folder, iteration or 1, tuple(runs), prompts, only_old)


def _last_iteration(folder: Path) -> Path | None:
    """An unpacked download may wrap the workspace in folders that hold nothing else."""
    for _ in range(_DEEPEST_WRAPPING):
        if iterations := _numbered(folder, "iteration"):
            return max(iterations)[1]
        if len(inner := _subfolders(folder)) != 1:
            break
        folder = inner[0]
    return None


def _case_runs(case_folder: Path, blank: RunResult) -> Iterator[RunResult]:
    """Looks only where runs belong, so a copy nested inside an arm is never counted."""
    for arm_folder in _subfolders(case_folder):
        if arm := _ARMS.get(arm_folder.name.replace("-", "_")):
            run_folders = [folder for _, folder in sorted(_numbered(arm_folder, "run"))]
            if not any((folder / "grading.json").is_file() for folder in run_folders):
                run_folders = [arm_folder]
            for repeat, folder in enumerate(run_folders, 1):
                yield _read_run(folder, replace(blank, arm=arm, repeat=repeat))


def _read_run(folder: Path, blank: RunResult) -> RunResult:
    grading = _read(folder / "grading.json", _Grading)
    verdicts = grading.expectations or grading.assertion_results or grading.assertions
    if all(verdict.outcome is None for verdict in verdicts):
        problem = f'{blank.case}/{blank.arm} has no grading.json with expectations that say "passed"'
        return replace(blank, error=Failure("unreadable", problem))
    timing, graders_timing = _read(folder / "timing.json", _Timing), grading.timing or _Timing()
    seconds = timing.seconds or graders_timing.seconds
    tokens = round(_amount(timing.total_tokens) or _amount(graders_timing.total_tokens))
    expectations = tuple(_expectations(verdicts))
    return replace(blank, expectations=expectations, seconds=seconds or None, total_tokens=tokens or None)


def _expectations(verdicts: list[_Verdict]) -> Iterator[Expectation]:
    seen: Counter[str] = Counter()
    for number, verdict in enumerate(verdicts, 1):
        text = as_text(verdict.text or verdict.assertion or verdict.name) or f"assertion {number}"
        seen[text] += 1
        yield Expectation(
            text if seen[text] == 1 else f"{text} ({seen[text]})",
            verdict.outcome,
            as_text(verdict.evidence),
            state="ungraded" if verdict.outcome is None else "graded",
        )


def _with_common_texts(runs: list[RunResult]) -> Iterator[RunResult]:
    """Graders reword assertions. In lists of one length, those that match by no text match in order."""
    texts = next(([each.text for each in run.expectations] for run in runs if run.expectations), [])
    for run in runs:
        if len(run.expectations) != len(texts):
            yield run
            continue
        own = {each.text for each in run.expectations}
        unmatched = (text for text in texts if text not in own)
        renamed = [
            each if each.text in texts else replace(each, text=next(unmatched)) for each in run.expectations
        ]
        yield replace(run, expectations=tuple(renamed))


def _read(path: Path, kind: type[T]) -> T:
    return validated(read_document(path, str(path)), kind, str(path)) if path.is_file() else kind()


def _subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir())


def _numbered(folder: Path, stem: str) -> list[tuple[int, Path]]:
    return [(number, path) for path in _subfolders(folder) if (number := _number(path, stem)) is not None]


def _number(path: Path, stem: str) -> int | None:
    found = re.match(rf"{stem}[-_]?(\d+)", path.name)
    return int(found[1]) if found else None
