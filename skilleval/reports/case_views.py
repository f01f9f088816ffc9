"""A benchmark's runs, arranged as the report shows them: by case, model and arm, with equal ones as one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from skilleval.analysis.benchmark import AssertionResult, Benchmark, CaseResult
from skilleval.analysis.runs import Expectation, RunResult
from skilleval.project.files import digest_value
from skilleval.reports.glossary import ARM_LABELS

if TYPE_CHECKING:
    from skilleval.reports.outputs.run_output import Output

MAX_RUNS = 1_200


class RunView(Struct, frozen=True):
    anchor: str
    results: list[RunResult]
    """The repeats of one case, model and arm that gave this output and got these verdicts."""
    output: "Output | None"
    same_as: "RunView | None"
    """Where another arm gave the same output, which is shown there."""
    verdicts: dict[str, tuple[str, Expectation]]
    """By assertion: the verdict's anchor, and the verdict."""
    passed: int
    graded: int

    @property
    def result(self) -> RunResult:
        return self.results[0]

    @property
    def outcome(self) -> str:
        if self.passed < self.graded:
            return "fail"
        return "error" if self.result.broken else "pass" if self.graded else "ungraded"


class CaseView(Struct, frozen=True):
    anchor: str
    result: CaseResult
    assertions: list[AssertionResult]
    runs: dict[str, dict[str, list[RunView]]]
    """By model and arm."""

    def squares(self, model: str, arm: str) -> list[tuple[RunResult, RunView]]:
        return each_run(self.runs.get(model, {}).get(arm, ()))


def run_anchor(run: RunResult) -> str:
    """The same in every build."""
    return f"run-{digest_value([run.case, run.model, run.arm, run.repeat])[:10]}"


def each_run(views: Iterable[RunView]) -> list[tuple[RunResult, RunView]]:
    return sorted(((run, view) for view in views for run in view.results), key=lambda pair: pair[0].repeat)


def view_runs(benchmark: Benchmark, show: "Callable[[RunResult], Output | None]") -> list[RunView]:
    """Skipped models are left out, and so are the last repeats past `MAX_RUNS`."""
    runs = [run for run in benchmark.runs if run.model not in benchmark.models_skipped]
    arms, equal_runs = list(ARM_LABELS), defaultdict(list)
    kept = sorted(runs, key=lambda run: run.repeat)[:MAX_RUNS]
    for run in sorted(kept, key=lambda run: (run.model, arms.index(run.arm))):
        outcome = run.output_hash or run.repeat, run.expectations, run.stop_reason, run.skill_loaded
        equal_runs[run.case, run.model, run.arm, outcome].append(run)
    views: list[RunView] = []
    first_shown: dict[tuple[str, str, str], RunView] = {}
    for results in equal_runs.values():
        run = results[0]
        same_as = first_shown.get((run.case, run.model, run.output_hash))
        views.append(_view(results, None if same_as else show(run), same_as))
        if run.output_hash and not same_as:
            first_shown[run.case, run.model, run.output_hash] = views[-1]
    return views


def _view(results: list[RunResult], output: "Output | None", same_as: RunView | None) -> RunView:
    run = results[0]
    anchor = run_anchor(run)
    verdicts = {found.text: (f"{anchor}-{number}", found) for number, found in enumerate(run.expectations, 1)}
    graded = [found.passed for found in run.expectations if found.passed is not None]
    return RunView(anchor, results, output, same_as, verdicts, sum(graded), len(graded))


def view_cases(benchmark: Benchmark, runs: Sequence[RunView] = ()) -> list[CaseView]:
    unmeasured = {run.case: CaseResult(run.case, "", {}, None) for run in benchmark.runs}
    cases = {case.id: case for case in benchmark.cases} or unmeasured
    views = {
        case.id: CaseView(f"case-{number}", case, [], {}) for number, case in enumerate(cases.values(), 1)
    }
    for assertion in benchmark.assertions:
        views[assertion.case].assertions.append(assertion)
    for view in runs:
        run = view.result
        views[run.case].runs.setdefault(run.model, {}).setdefault(run.arm, []).append(view)
    return list(views.values())
