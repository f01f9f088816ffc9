"""`explain:<slug>`."""

from collections.abc import Sequence

from msgspec.structs import replace

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.numbers import named_cases, quoted
from skilleval.analysis.runs import RunResult
from skilleval.evaluation.explanation import Explanation, explain, runs_to_read
from skilleval.execution.records import RunRecord
from skilleval.execution.run_job import run_job
from skilleval.grading.verdicts import Attempt
from skilleval.pipeline.done import Done
from skilleval.pipeline.loaded_skill import LoadedSkill
from skilleval.pipeline.plan import Foresight
from skilleval.pipeline.stages.publish import write_card
from skilleval.project.errors import UserError
from skilleval.project.model_settings import ModelSettings
from skilleval.project.records import read_record, write_record
from skilleval.project.terminal import say
from skilleval.scheduling.dry_run import Item
from skilleval.scheduling.jobs import Estimate, Failure, Scheduler, result_of

_TYPICAL_EXPLAINING = Estimate(12_000, 1_000)


def foresee_explanation(loaded: LoadedSkill, _: Sequence[Item]) -> Foresight:
    model = _explainer(loaded)
    return Foresight([Item("ask", model, _TYPICAL_EXPLAINING)] if model else [])


def _explainer(loaded: LoadedSkill) -> ModelSettings | None:
    return loaded.session.settings.improver() or loaded.session.judge_of(loaded.indexed)


def explain_failures(loaded: LoadedSkill, scheduler: Scheduler) -> Done:
    slug, workspace = loaded.indexed.slug, loaded.indexed.workspace
    benchmark = read_record(workspace.benchmark, Benchmark)
    if not benchmark.failed_runs:
        workspace.explanation.unlink(missing_ok=True)
        say(f"{slug}: no run with the skill failed an assertion, so there is nothing to explain.")
        return Done(watch=[workspace.explanation])
    if not (model := _explainer(loaded)):
        raise UserError('explaining needs a model: set "improvement_model" in evals/models.json')
    runs = [(run, _attempt(loaded, run, scheduler)) for run in runs_to_read(benchmark.failed_runs)]
    if isinstance(found := explain(loaded.skill, runs, model, scheduler), Failure):
        return Done(problem=found.message)
    write_record(workspace.explanation, replace(found, failures_digest=benchmark.failures_digest))
    write_card(loaded, scheduler)
    _print(slug, found)
    return Done(watch=[workspace.explanation])


def _attempt(loaded: LoadedSkill, run: RunResult, scheduler: Scheduler) -> Attempt:
    case = next(case for case in loaded.cases if case.id == run.case)
    job = run_job(loaded.session.model(run.model), case, loaded.skill, run.repeat, loaded.environment)
    if isinstance(record := result_of(scheduler.stored_only().submit(job)[0], RunRecord), Failure):
        raise UserError(f"a run of case {run.case} is gone from the store; `doit forget` and build again")
    return Attempt(case, record, loaded.environment, job.spec.tools)


def _print(slug: str, explanation: Explanation) -> None:
    say(f"{slug}: {explanation.summary} What follows is model-written; the quotes were checked.")
    for number, cause in enumerate(explanation.causes, 1):
        title, why, change = (" ".join(text.split()) for text in (cause.title, cause.why, cause.change))
        say(f"{number}. {title} ({named_cases(run.case for run in cause.runs)}). {why}")
        for quote in cause.quotes:
            say(f"   {quote.path}:{quote.line}: {quoted(quote.text, 200)}")
        if change:
            say(f"   Change: {change}")
