"""All that a card or a report is made from."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from skilleval.analysis.benchmark import Benchmark, Row
from skilleval.analysis.improvement import Ablation, Improvement
from skilleval.analysis.trigger_report import TriggerReport
from skilleval.evaluation.calibrate import Calibration
from skilleval.evaluation.compare import Comparison
from skilleval.evaluation.explanation import Explanation
from skilleval.evaluation.feedback import Feedback, read_feedback
from skilleval.evaluation.versus import Versus
from skilleval.preflight.report import Preflight
from skilleval.project.paths import Workspace
from skilleval.project.records import read_optional, read_record

MAX_EARLIER_ITERATIONS = 19


class CaseBrief(Struct, frozen=True):
    """What a reviewer needs of a case in cases.json, beside its prompt."""

    id: str
    expected_output: str = ""
    files: dict[str, str] = {}
    user: str = ""


class _Briefs(Struct, frozen=True):
    cases: tuple[CaseBrief, ...] = ()


class ReportInputs(Struct, frozen=True, kw_only=True):
    version: str
    benchmark: Benchmark
    iteration_folder: Path
    """Where the run folders are, if there are any."""
    preflight: Preflight | None = None
    triggers: TriggerReport | None = None
    comparison: Comparison | None = None
    calibration: Calibration | None = None
    ablation: Ablation | None = None
    improvement: Improvement | None = None
    explanation: Explanation | None = None
    rivalries: tuple[Versus, ...] = ()
    briefs: dict[str, CaseBrief] = {}
    feedback: Feedback = Feedback()
    earlier: dict[int, Row] = {}
    """By iteration, oldest first."""


def current_improvement(workspace: Workspace) -> Improvement | None:
    """The last attempt at improving the skill, unless the skill has changed since."""
    improvement = read_optional(workspace.improvement, Improvement)
    benchmark = read_optional(workspace.benchmark, Benchmark) if improvement else None
    if improvement and benchmark and improvement.skill_fingerprint == benchmark.provenance.skill_fingerprint:
        return improvement
    return None


def load_report_inputs(workspace: Workspace, version: str = "") -> ReportInputs:
    """The benchmark, and whichever other results exist, but for those of another text or another judge."""
    benchmark = read_record(workspace.benchmark, Benchmark)
    current, fingerprint = benchmark.provenance.iteration, benchmark.provenance.skill_fingerprint
    ablation = read_optional(workspace.ablation, Ablation)
    comparison = read_optional(workspace.comparison, Comparison)
    calibration = read_optional(workspace.calibration, Calibration)
    explanation = read_optional(workspace.explanation, Explanation)
    is_explained = explanation and explanation.failures_digest == benchmark.failures_digest
    improvement = current_improvement(workspace)
    rivalries = (read_record(path, Versus) for path in workspace.versus_files())
    listed = read_optional(workspace.cases, _Briefs) or _Briefs()
    numbers = workspace.iterations()
    earlier = {
        number: read_optional(workspace.iteration(number) / "benchmark.json", Row)
        for number in [number for number in numbers if number < current][-MAX_EARLIER_ITERATIONS:]
    }
    return ReportInputs(
        version=version,
        benchmark=replace(benchmark, flags=benchmark.flags + improvement.flags) if improvement else benchmark,
        iteration_folder=workspace.iteration(current),
        preflight=read_optional(workspace.preflight, Preflight),
        triggers=read_optional(workspace.trigger, TriggerReport),
        comparison=comparison if comparison and comparison.skill_fingerprint == fingerprint else None,
        calibration=calibration if calibration and calibration.judge_model in benchmark.judges_used else None,
        ablation=ablation if ablation and ablation.skill_fingerprint == fingerprint else None,
        improvement=improvement,
        explanation=explanation if is_explained else None,
        rivalries=tuple(each for each in rivalries if each.cases and each.skill_fingerprint == fingerprint),
        briefs={brief.id: brief for brief in listed.cases},
        feedback=read_feedback(map(workspace.feedback, numbers)),
        earlier={number: row for number, row in earlier.items() if row},
    )
