"""From a skill's graded runs to its benchmark.json, snapshot and history."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from skilleval import __version__
from skilleval.analysis.assertion_advice import Clues
from skilleval.analysis.benchmark import Benchmark, Provenance
from skilleval.analysis.history import history_text
from skilleval.analysis.runs import RunResult
from skilleval.analysis.skill_lines import SkillLines
from skilleval.analysis.summary import summarise
from skilleval.analysis.trigger_report import TriggerReport
from skilleval.evaluation.feedback import read_feedback
from skilleval.evaluation.run_folders import RESPONSE
from skilleval.execution.sandbox.backend_choice import has_shell
from skilleval.pipeline.done import Done
from skilleval.pipeline.iterations import SNAPSHOT, current_iteration, prune_runs, write_snapshot
from skilleval.pipeline.loaded_skill import LoadedSkill
from skilleval.pipeline.stages.measure import Graded
from skilleval.project.errors import ExitCode, UserError
from skilleval.project.files import write_file
from skilleval.project.paths import Workspace, model_slug
from skilleval.project.records import read_optional, read_record, write_record
from skilleval.scheduling.jobs import Scheduler

_EXIT_CODES = {"incomplete": ExitCode.INCOMPLETE, "invalid": ExitCode.INVALID}


def provenance_of(loaded: LoadedSkill, iteration: int) -> Provenance:
    session = loaded.session
    judge = session.judge_of(loaded.indexed)
    return Provenance(
        source=loaded.indexed.entry.source,
        iteration=iteration,
        engine_version=__version__,
        models_configured={model.name: model.weight for model in loaded.models},
        judge_configured=judge.name if judge and session.options.judge else None,
        sequential=len(loaded.looks) > 1,
        designed_by=loaded.suite.designed_by,
        skipped_cases=loaded.suite.skipped,
        against=session.options.against if loaded.old else None,
        skill_fingerprint=loaded.skill.fingerprint,
        cases_left_out=len(loaded.suite.cases) - len(loaded.cases),
        group=loaded.indexed.entry.group or "",
        no_sandbox=_lacks_sandbox(loaded),
    )


def _lacks_sandbox(loaded: LoadedSkill) -> bool:
    has_commands = any(a.kind == "command" for case in loaded.cases for a in case.assertions)
    wanted = has_commands or any(model.tools for model in loaded.models)
    return wanted and not all(has_shell(loaded.environment, case.world) for case in loaded.cases)


def _files_to_open(loaded: LoadedSkill) -> list[str]:
    """Stray notes beside SKILL.md are not meant for a run, and a model without tools opens nothing."""
    paths = [file.path for file in loaded.skill.files if any(model.tools for model in loaded.models)]
    return [path for path in paths if "/" in path or path in loaded.skill.body]


def _graded_runs(loaded: LoadedSkill) -> list[RunResult]:
    runs = []
    for slug in (model_slug(model.name) for model in loaded.models):
        if not (graded := read_optional(loaded.indexed.workspace.manifest("grade", slug), Graded)):
            problem, _ = loaded.session.problems.get(f"grade:{loaded.indexed.slug}:{slug}", ("not graded", 0))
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


def _clues(
    loaded: LoadedSkill, iteration: int, earlier: list[Benchmark], previous: Benchmark | None
) -> Clues:
    folder = loaded.indexed.workspace.iteration
    was = _saved_text(folder(previous.provenance.iteration) / SNAPSHOT / "SKILL.md") if previous else None
    assertions = (each for benchmark in earlier for each in benchmark.assertions)
    return Clues(
        SkillLines(loaded.skill.header, loaded.skill.body, was),
        {each.text for each in assertions if any(passed for passed, _ in each.tallies.values())},
        lambda run: _saved_text(folder(iteration) / run.folder / "outputs" / RESPONSE) or "",
    )


def _saved_text(path: Path) -> str | None:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else None


def write_benchmark(loaded: LoadedSkill, _scheduler: Scheduler) -> Done:
    slug, workspace = loaded.indexed.slug, loaded.indexed.workspace
    runs = _graded_runs(loaded)
    if not loaded.session.is_triggered(loaded.indexed):
        workspace.trigger.unlink(missing_ok=True)
    iteration = current_iteration(loaded) if runs else max(workspace.iterations(), default=1)
    earlier = _earlier_benchmarks(workspace, iteration)
    previous = next((one for one in reversed(earlier) if one.status == "complete"), None)
    watch = [workspace.feedback(number) for number in workspace.iterations()]
    design_problem, _ = loaded.session.problems.get(f"design:{slug}", (None, 0))
    benchmark = summarise(
        slug,
        runs,
        loaded.preflight,
        provenance_of(loaded, iteration),
        triggers=read_optional(workspace.trigger, TriggerReport),
        previous=previous,
        clues=_clues(loaded, iteration, earlier, previous),
        skill_files=_files_to_open(loaded),
        prompts={case.id: case.prompt for case in loaded.cases},
        labelled=len(read_feedback(watch).labels),
        unfinished=design_problem if loaded.session.settings.improver() else None,
    )
    write_record(workspace.benchmark, benchmark)
    if runs:
        folder = workspace.iteration(iteration)
        write_snapshot(folder, loaded.skill)
        prune_runs(folder, {run.folder for run in runs})
        write_record(folder / "benchmark.json", benchmark)
        write_file(workspace.history, history_text([*earlier, benchmark]))
        watch += [folder / "benchmark.json", folder / SNAPSHOT / "SKILL.md", workspace.history]
    watch.append(workspace.trigger)
    if benchmark.status not in _EXIT_CODES:
        return Done(watch)
    return Done(watch, problem=benchmark.cause or benchmark.status, exit_code=_EXIT_CODES[benchmark.status])
