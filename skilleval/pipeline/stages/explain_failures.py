"""`explain:<slug>`."""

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
from skilleval.pipeline.stages.publish import write_card
from skilleval.project.errors import UserError
from skilleval.project.records import read_record, write_record
from skilleval.project.terminal import say
from skilleval.scheduling.jobs import Failure, Scheduler, result_of


def explain_failures(loaded: LoadedSkill, scheduler: Scheduler) -> Done:
    session, slug, workspace = loaded.session, loaded.indexed.slug, loaded.indexed.workspace
    benchmark = read_record(workspace.benchmark, Benchmark)
    if not benchmark.failed_runs:
        workspace.explanation.unlink(missing_ok=True)
        say(f"{slug}: no run with the skill failed an assertion, so there is nothing to explain.")
        return Done(watch=[workspace.explanation])
    if not (model := session.settings.improver() or session.judge_of(loaded.indexed)):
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
