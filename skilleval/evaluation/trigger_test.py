"""Put a skill's trigger queries to every model, with its description among its neighbours'."""

from collections.abc import Sequence

from skilleval.analysis.trigger_report import Trial, TriggerReport, summarise_triggers
from skilleval.evaluation.harness import Harness
from skilleval.execution.skill_menu import Listing, in_order, listing_of, rivals_of
from skilleval.execution.trigger_run import Choice, TriggerJob
from skilleval.project.model_settings import AGENT_PROGRAMS, ModelSettings
from skilleval.scheduling.jobs import Failure, result_of
from skilleval.suites.suite import Suite, TriggerQuery

_NEVER_LOADED = (
    "Not tested: with disable-model-invocation set, agents that honour the field never load this skill "
    "by themselves."
)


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
    if not listing.shown:
        return TriggerReport(slug=listing.slug, notes=(_NEVER_LOADED,))
    rivals = rivals_of(listing, neighbours)
    orders = {number: in_order([*listing.shown, *rivals], number) for number in numbers}
    asked = dict.fromkeys(query.query for query in queries if query.observed is None)
    jobs = [
        TriggerJob(model, orders[number], query, number, harness.environment)
        for number in numbers
        for query in asked
        for model in models
        if _reports_its_choice(model)
    ]
    futures = [harness.scheduler.submit(job)[0] for job in jobs]
    choices = [result_of(future, Choice) for future in futures]
    trials = [
        Trial(job.query, job.model.name, choice if isinstance(choice, Failure) else _named(choice, listing))
        for job, choice in zip(jobs, choices, strict=True)
    ]
    return summarise_triggers(listing, rivals, queries, trials, models, len(numbers))


def neighbours_for(suite: Suite, chosen: Sequence[Listing]) -> Sequence[Listing]:
    """Those that the suite names, or else those chosen from the project."""
    return [listing_of(skill.name, skill) for skill in suite.neighbours] or chosen


def _reports_its_choice(model: ModelSettings) -> bool:
    return not model.is_program or (model.provider in AGENT_PROGRAMS and model.provider != "command")


def _named(choice: Choice, listing: Listing) -> tuple[str, ...]:
    """A bundle is loaded when any of its members is."""
    members = {member.name for member in listing.members}
    return tuple(listing.name if name in members else name for name in choice.loaded)
