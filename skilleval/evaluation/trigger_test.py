"""Put a skill's trigger queries to every model, with its description among its neighbours'."""

from collections.abc import Sequence

from skilleval.analysis.trigger_report import Trial, TriggerReport, summarise_triggers
from skilleval.evaluation.harness import Harness
from skilleval.execution.skill_menu import Listing, in_order, rivals_of
from skilleval.execution.trigger_run import Choice, TriggerJob
from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.jobs import Failure, result_of
from skilleval.suites.suite import TriggerQuery


def measure_triggers(
    listing: Listing,
    neighbours: Sequence[Listing],
    queries: Sequence[TriggerQuery],
    models: Sequence[ModelSettings],
    repeats: int | Sequence[int],
    harness: Harness,
) -> TriggerReport:
    """`repeats` is a count, or the repeat numbers themselves. Failures are in the report, never raised."""
    numbers = range(1, repeats + 1) if isinstance(repeats, int) else repeats
    rivals = rivals_of(listing, neighbours)
    orders = {number: in_order([listing, *rivals], number) for number in numbers}
    asked = dict.fromkeys(query.query for query in queries if query.observed is None)
    jobs = [
        TriggerJob(model, orders[number], query, number, harness.environment)
        for number in numbers
        for query in asked
        for model in models
        if model.provider != "command"
    ]
    futures = [harness.scheduler.submit(job)[0] for job in jobs]
    choices = [result_of(future, Choice) for future in futures]
    trials = [
        Trial(job.query, job.model.name, choice if isinstance(choice, Failure) else choice.loaded)
        for job, choice in zip(jobs, choices, strict=True)
    ]
    return summarise_triggers(listing, rivals, queries, trials, models, len(numbers))
