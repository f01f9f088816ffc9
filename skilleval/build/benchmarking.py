"""From a skill's graded runs to its benchmark.json, snapshot and history."""

from contextlib import suppress

from msgspec.structs import replace

from skilleval import __version__
from skilleval.analysis.benchmark import Benchmark, Provenance
from skilleval.analysis.history import history_text
from skilleval.analysis.runs import RunResult
from skilleval.analysis.summary import summarise
from skilleval.analysis.triggers import TriggerReport
from skilleval.build.iterations import SNAPSHOT, current_iteration, prune_runs, write_snapshot
from skilleval.build.measuring import Graded
from skilleval.build.rules import Done
from skilleval.build.subjects import Subject
from skilleval.evaluation.feedback import read_feedback
from skilleval.execution.sandbox import sandbox_name
from skilleval.project.errors import ExitCode, UserError
from skilleval.project.files import write_file
from skilleval.project.paths import Workspace, model_slug
from skilleval.project.records import read_optional, read_record, write_record

_EXIT_CODES = {"incomplete": ExitCode.INCOMPLETE, "invalid": ExitCode.INVALID}


def provenance_of(subject: Subject, iteration: int) -> Provenance:
    session = subject.session
    judge = session.judge_of(subject.outline)
    return Provenance(
        source=subject.outline.entry.source,
        iteration=iteration,
        engine_version=__version__,
        models_configured={model.name: model.weight for model in subject.models},
        judge_configured=judge.name if judge and session.options.judge else None,
        sequential=len(subject.looks) > 1,
        designed_by=subject.suite.designed_by,
        skipped_cases=subject.suite.skipped,
        against=session.options.against if subject.old else None,
        skill_fingerprint=subject.skill.fingerprint,
        no_sandbox=_lacks_sandbox(subject),
    )


def _lacks_sandbox(subject: Subject) -> bool:
    has_commands = any(a.kind == "command" for case in subject.cases for a in case.assertions)
    wanted = has_commands or any(model.tools for model in subject.models)
    return bool(subject.cases) and wanted and sandbox_name(subject.environment) is None


def _files_to_open(subject: Subject) -> list[str]:
    """Stray notes beside SKILL.md are not meant for a run, and a model without tools opens nothing."""
    paths = [file.path for file in subject.skill.files if any(model.tools for model in subject.models)]
    return [path for path in paths if "/" in path or path in subject.skill.body]


def _graded_runs(subject: Subject) -> list[RunResult]:
    runs = []
    for slug in (model_slug(model.name) for model in subject.models):
        if not (graded := read_optional(subject.outline.workspace.manifest("grade", slug), Graded)):
            problem, _ = subject.session.problems.get(
                f"grade:{subject.outline.slug}:{slug}", ("not graded", 0)
            )
            raise UserError(problem)
        runs += graded.runs
    return runs


def _earlier_benchmarks(workspace: Workspace, iteration: int) -> list[Benchmark]:
    earlier = []
    for number in (number for number in workspace.iterations() if number < iteration):
        with suppress(OSError, UserError):
            earlier.append(
                replace(read_record(workspace.iteration(number) / "benchmark.json", Benchmark), runs=())
            )
    return earlier


def write_benchmark(subject: Subject, triggered: bool) -> Done:
    slug, workspace = subject.outline.slug, subject.outline.workspace
    runs = _graded_runs(subject)
    if not triggered:
        workspace.trigger.unlink(missing_ok=True)
    iteration = current_iteration(subject) if runs else max(workspace.iterations(), default=1)
    earlier = _earlier_benchmarks(workspace, iteration)
    watch = [workspace.feedback(number) for number in workspace.iterations()]
    design_problem, _ = subject.session.problems.get(f"design:{slug}", (None, 0))
    benchmark = summarise(
        slug,
        runs,
        subject.preflight,
        provenance_of(subject, iteration),
        triggers=read_optional(workspace.trigger, TriggerReport),
        previous=next((one for one in reversed(earlier) if one.status == "complete"), None),
        skill_files=_files_to_open(subject),
        prompts={case.id: case.prompt for case in subject.cases},
        labelled=len(read_feedback(watch).labels),
        unfinished=design_problem if subject.session.settings.improver() else None,
    )
    write_record(workspace.benchmark, benchmark)
    if runs:
        folder = workspace.iteration(iteration)
        write_snapshot(folder, subject.skill)
        prune_runs(folder, {run.folder for run in runs})
        write_record(folder / "benchmark.json", benchmark)
        write_file(workspace.history, history_text([*earlier, benchmark]))
        watch += [folder / "benchmark.json", folder / SNAPSHOT / "SKILL.md", workspace.history]
    watch.append(workspace.trigger)
    if benchmark.status not in _EXIT_CODES:
        return Done(watch)
    return Done(watch, problem=benchmark.cause or benchmark.status, exit_code=_EXIT_CODES[benchmark.status])
