"""A benchmark's runs, arranged as the report shows them: by case, model and repeat."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from skilleval.analysis.benchmark import AssertionResult, Benchmark, CaseResult
from skilleval.analysis.runs import Expectation, RunResult, total_tokens
from skilleval.project.files import digest_value
from skilleval.reports.glossary import ARM_LABELS
from skilleval.reports.outputs import Output, OutputReader

MAX_RUNS = 1_200


class RunView(Struct, frozen=True):
    anchor: str
    """The same in every build, and no clue to the arm."""
    result: RunResult
    output: Output | None
    verdicts: dict[str, tuple[str, Expectation]]
    """By assertion: the verdict's anchor, and the verdict."""
    passed: int
    graded: int
    tokens: float | None

    @property
    def flawless(self) -> bool:
        return self.passed == self.graded > 0


class CaseView(Struct, frozen=True):
    anchor: str
    result: CaseResult
    assertions: list[AssertionResult]
    cells: dict[tuple[str, str], list[RunView]]
    """By model and arm, for the grid."""
    pairings: dict[tuple[str, int], list[RunView]]
    """By model and repeat: the arms that stand side by side."""


def view_runs(benchmark: Benchmark, iteration_folder: Path) -> list[RunView]:
    """Skipped models are left out, and so are the last repeats past `MAX_RUNS`."""
    runs = [run for run in benchmark.runs if run.model not in benchmark.models_skipped]
    kept = sorted(runs, key=lambda run: run.repeat)[:MAX_RUNS]
    reader = OutputReader(len(kept))
    return [_view(run, reader.read(iteration_folder / run.folder) if run.folder else None) for run in kept]


def _view(run: RunResult, output: Output | None) -> RunView:
    anchor = f"run-{digest_value([run.case, run.model, run.arm, run.repeat])[:10]}"
    verdicts = {found.text: (f"{anchor}-{number}", found) for number, found in enumerate(run.expectations, 1)}
    graded = [found.passed for found in run.expectations if found.passed is not None]
    return RunView(anchor, run, output, verdicts, sum(graded), len(graded), total_tokens(run))


def view_cases(benchmark: Benchmark, runs: Sequence[RunView] = ()) -> list[CaseView]:
    unmeasured = {run.case: CaseResult(run.case, "", {}, None) for run in benchmark.runs}
    cases = {case.id: case for case in benchmark.cases} or unmeasured
    views = {
        case.id: CaseView(f"case-{number}", case, [], defaultdict(list), defaultdict(list))
        for number, case in enumerate(cases.values(), 1)
    }
    for assertion in benchmark.assertions:
        views[assertion.case].assertions.append(assertion)
    arms = list(ARM_LABELS)
    for run in sorted(
        runs, key=lambda run: (run.result.model, run.result.repeat, arms.index(run.result.arm))
    ):
        result = run.result
        views[result.case].cells[result.model, result.arm].append(run)
        views[result.case].pairings[result.model, result.repeat].append(run)
    return list(views.values())
