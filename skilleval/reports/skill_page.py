"""The skill report: one self-contained page, from the verdict down to each run's output."""

from collections.abc import Iterable, Sequence
from difflib import unified_diff
from typing import Any
from urllib.parse import quote

from msgspec.structs import replace

from skilleval.analysis.benchmark import Interval
from skilleval.analysis.improvement import FileChange
from skilleval.evaluation.feedback import Comment, Feedback
from skilleval.reports.addresses import report_path
from skilleval.reports.axis import amount_axis, delta_axis
from skilleval.reports.case_views import RunView, view_cases, view_runs
from skilleval.reports.formatting import excerpt
from skilleval.reports.glossary import ARM_LABELS
from skilleval.reports.inputs import ReportInputs
from skilleval.reports.machine_summary import machine_summary
from skilleval.reports.outputs import TEXT_BUDGET, fair_limit
from skilleval.reports.overview import common_values
from skilleval.reports.page import render_page

_LONGEST_DIFF = 100_000
_OTHER_VARIANT = {"original": "improved", "improved": "original"}


def render_report(inputs: ReportInputs, served: bool = False) -> str:
    """A `served` report has the tools of `skilleval review`."""
    benchmark = inputs.benchmark
    runs = view_runs(benchmark, inputs.iteration_folder)
    changes = inputs.improvement.changes if inputs.improvement else ()
    reasons = [
        text for run in runs for each in run.result.expectations for text in (each.evidence, each.quote)
    ]
    return render_page(
        "report",
        machine_summary(benchmark),
        served=served,
        **common_values(inputs),
        **_grid_columns(runs),
        **_feedback_values(inputs.feedback, runs),
        runs=runs,
        other_report=quote(report_path(replace(benchmark, variant=_OTHER_VARIANT[benchmark.variant]))),
        pair_anchors={(run.result.case, run.result.model, run.result.repeat): run.anchor for run in runs},
        output_anchors={run.result.output_hash: run.anchor for run in runs},
        evidence_limit=fair_limit(map(len, reasons), TEXT_BUDGET // 3),
        runs_left_out=sum(run.model not in benchmark.models_skipped for run in benchmark.runs) - len(runs),
        cases=view_cases(benchmark, runs),
        axis=delta_axis(filter(None, _intervals(inputs))),
        token_axis=amount_axis(run.tokens or 0 for run in runs),
        time_axis=amount_axis(run.result.seconds or 0 for run in runs),
        diffs={change.path: _diff_lines(change, _LONGEST_DIFF // len(changes)) for change in changes},
    )


def _grid_columns(runs: Sequence[RunView]) -> dict[str, list[str]]:
    arms = {run.result.arm for run in runs}
    return {
        "grid_models": sorted({run.result.model for run in runs}),
        "grid_arms": [arm for arm in ARM_LABELS if arm in arms],
    }


def _feedback_values(feedback: Feedback, runs: Sequence[RunView]) -> dict[str, Any]:
    comments = {comment.output_hash: comment for comment in feedback.comments}
    return {
        "comments": comments,
        "labels": {(label.output_hash, label.assertion): label.passed for label in feedback.labels},
        "missing_assertions": _missing_assertions(comments, runs),
    }


def _missing_assertions(comments: dict[str, Comment], runs: Sequence[RunView]) -> list[tuple[RunView, str]]:
    """Outputs that a person rejected though they passed every check, each once, with the reason given."""
    flawless = {run.result.output_hash: run for run in reversed(runs) if run.flawless}
    return [(flawless[key], each.text) for key, each in comments.items() if each.rejected and key in flawless]


def _intervals(inputs: ReportInputs) -> Iterable[Interval | None]:
    benchmark = inputs.benchmark
    yield from (benchmark.interval, benchmark.wider_interval)
    yield from (model.interval for model in benchmark.models.values())
    yield from (contrast.interval for contrast in benchmark.contrasts.values())
    yield from (row.interval for row in inputs.earlier.values())
    if inputs.ablation:
        yield from (section.interval for section in inputs.ablation.sections)
    if inputs.improvement:
        for confirmation in inputs.improvement.confirmations:
            yield from (found.interval for found in (confirmation.held_out, confirmation.train) if found)


def _diff_lines(change: FileChange, limit: int) -> list[str]:
    lines = list(unified_diff((change.before or "").splitlines(), change.after.splitlines(), lineterm=""))
    # The first two lines would name the file.
    return excerpt("\n".join(lines[2:]), limit).splitlines()
