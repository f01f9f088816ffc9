"""The skill report: one page, from the verdict down to each run's output."""

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from msgspec.structs import replace

from skilleval.analysis.benchmark import Benchmark, Fix, Interval
from skilleval.analysis.runs import total_tokens
from skilleval.evaluation.feedback import Comment, Feedback, Subject, Subjects
from skilleval.project.files import write_file
from skilleval.reports.addresses import attachment_folder, report_path
from skilleval.reports.axis import amount_axis, delta_axis
from skilleval.reports.case_views import RunView, each_run, run_anchor, view_cases, view_runs
from skilleval.reports.glossary import ARM_LABELS, DOUBTING_FLAGS, counts_toward_calibrate, verdict_or_why_not
from skilleval.reports.inputs import ReportInputs
from skilleval.reports.machine_summary import machine_summary
from skilleval.reports.outputs.attachments import Attachments, Maker
from skilleval.reports.outputs.run_output import show_output
from skilleval.reports.overview import common_values
from skilleval.reports.page import Layout, render_page
from skilleval.reports.what_changed import LONGEST_DIFF, diff_lines, what_changed

_PUBLISHED = Layout("report", ("report", "outputs"), ("attachments", "report"))
_IN_REVIEW = Layout(
    "report",
    (*_PUBLISHED.styles, "review"),
    (*_PUBLISHED.scripts, "review_saving", "review_controls", "review_keys"),
    calls_server=True,
)
_EVIDENCE_BUDGET = 1_500_000
_OTHER_VARIANT = {"original": "improved", "improved": "original"}


def write_report(path: Path, inputs: ReportInputs) -> list[Path]:
    """Write the page, with its attachments in a folder beside it. Returns the attachments."""
    folder, attached = attachment_folder(path), set()

    def keep(name: str, make: Maker) -> None:
        attached.add(folder / name)
        if not (folder / name).is_file():
            write_file(folder / name, make())

    write_file(path, render_report(inputs, Attachments(quote(folder.name), keep)))
    for stale in set(folder.glob("*.js")) - attached:
        stale.unlink()
    if not attached:
        shutil.rmtree(folder, ignore_errors=True)
    return sorted(attached)


def remove_report(path: Path) -> None:
    path.unlink(missing_ok=True)
    shutil.rmtree(attachment_folder(path), ignore_errors=True)


def render_report(inputs: ReportInputs, attachments: Attachments | None = None, review: object = None) -> str:
    """With `review`, which is handed to its script, the page has the tools of `skilleval review`.

    With no `attachments`, the large parts are kept nowhere.
    """
    benchmark, attachments = inputs.benchmark, attachments or Attachments("", lambda name, make: None)
    views = view_runs(benchmark, lambda run: show_output(inputs.iteration_folder, run, attachments))
    cases, values = view_cases(benchmark, views), common_values(inputs)
    edits = inputs.improvement.changes if inputs.improvement else ()
    return render_page(
        _IN_REVIEW if review else _PUBLISHED,
        machine_summary(benchmark),
        **values,
        **_run_values(benchmark, views),
        **_feedback_values(inputs.feedback, Subjects(benchmark.runs), views),
        review=review,
        attachments=attachments,
        cases=cases,
        case_anchors={case.result.id: case.anchor for case in cases},
        to_fix=_advice_for(benchmark, values["fixes"]),
        changed=what_changed(inputs, cases, attachments),
        verdict_or_why_not=verdict_or_why_not,
        doubting_flags=DOUBTING_FLAGS,
        counts_toward_calibrate=counts_toward_calibrate,
        other_report=quote(report_path(replace(benchmark, variant=_OTHER_VARIANT[benchmark.variant]))),
        axis=delta_axis(filter(None, _intervals(inputs))),
        diffs={e.path: diff_lines(e.before or "", e.after, LONGEST_DIFF // len(edits)) for e in edits},
    )


def _run_values(benchmark: Benchmark, views: Sequence[RunView]) -> dict[str, Any]:
    runs = each_run(views)
    arms = {run.arm for run, _ in runs}
    return {
        "runs": runs,
        "runs_left_out": sum(run.model not in benchmark.models_skipped for run in benchmark.runs) - len(runs),
        "grid_models": sorted({run.model for run, _ in runs}),
        "grid_arms": [arm for arm in ARM_LABELS if arm in arms],
        "pair_anchors": {(run.case, run.model, run.repeat): view.anchor for run, view in runs},
        "output_anchors": {
            (view.result.output_hash, view.result.case): view.anchor for view in views if not view.same_as
        },
        "evidence_limit": max(_EVIDENCE_BUDGET // (1 + sum(len(view.verdicts) for view in views)), 300),
        "folder_anchors": {run.folder: view.anchor for run, view in runs},
        "run_anchor": run_anchor,
        "total_tokens": total_tokens,
        "token_axis": amount_axis(total_tokens(run) or 0 for run, _ in runs),
        "time_axis": amount_axis(run.seconds or 0 for run, _ in runs),
    }


def _advice_for(benchmark: Benchmark, texts: Sequence[str]) -> list[Fix]:
    """A benchmark of the first release has the texts alone."""
    advice = {fix.text: fix for fix in benchmark.advice}
    return [advice.get(text) or Fix(cause="skill", text=text) for text in texts]


def _feedback_values(feedback: Feedback, subjects: Subjects, views: Sequence[RunView]) -> dict[str, Any]:
    comments = subjects.match(feedback.comments)
    return {
        "subject": Subject,
        "comments": comments,
        "labels": subjects.match(feedback.labels),
        "missing_assertions": _missing_assertions(comments, views),
    }


def _missing_assertions(
    comments: dict[Subject, Comment], views: Sequence[RunView]
) -> list[tuple[RunView, str]]:
    """Outputs that a person rejected though they passed every check, each once, with the reason given."""
    flawless = {
        Subject(view.result.output_hash, view.result.case): view
        for view in reversed(views)
        if view.outcome == "pass"
    }
    return [(flawless[key], each.text) for key, each in comments.items() if each.rejected and key in flawless]


def _intervals(inputs: ReportInputs) -> Iterable[Interval | None]:
    benchmark = inputs.benchmark
    yield from (benchmark.interval, benchmark.wider_interval)
    yield from (model.interval for model in benchmark.models.values())
    yield from (contrast.interval for contrast in benchmark.contrasts.values())
    yield from (row.interval for row in inputs.earlier.values())
    yield from (lead.interval for each in inputs.rivalries for lead in (each, *each.suites.values()))
    if inputs.ablation:
        yield from (section.interval for section in inputs.ablation.sections)
    if inputs.improvement:
        for confirmation in inputs.improvement.confirmations:
            yield from (found.interval for found in (confirmation.held_out, confirmation.train) if found)
