"""`trigger.json`: whether a skill is loaded when it should be, and only then."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

from msgspec import Struct
from msgspec.structs import replace

from skilleval.analysis.proportions import wilson
from skilleval.execution.skill_menu import Listing
from skilleval.project.model_settings import ModelSettings
from skilleval.project.records import FORMAT
from skilleval.scheduling.jobs import Failure
from skilleval.suites.suite import Split, TriggerQuery


class Trial(Struct, frozen=True):
    query: str
    model: str
    outcome: tuple[str, ...] | Failure
    """The names of the skills that were loaded, or why the run did not happen."""


class QueryResult(Struct, frozen=True, kw_only=True):
    query: str
    should_trigger: bool
    split: Split | None = None
    rate: float | None = None
    """The share of runs that loaded the skill, as a weighted mean over models. None with no run."""
    triggered: bool | None = None
    """True from a rate of a half."""
    passed: bool | None = None
    runs: int = 0
    loads: int = 0
    """The runs that loaded the skill."""
    errors: int = 0
    models: dict[str, float] = {}
    """Name to rate."""
    taken_by: dict[str, int] = {}
    """Neighbours that were loaded in the skill's place: name to runs, most first."""
    observed: bool = False
    """Whether a person filled in the result, so that no model was asked."""


class TriggerReport(Struct, frozen=True, kw_only=True):
    """Shares are None where no query bears on them. Intervals are Wilson's, at 95%, over queries."""

    format: int = FORMAT
    slug: str = ""
    accuracy: float | None = None
    precision: float | None = None
    recall: float | None = None
    intervals: dict[str, tuple[float, float]] = {}
    """By share: `accuracy`, `precision`, `recall`."""
    queries: tuple[QueryResult, ...] = ()
    false_positives: tuple[str, ...] = ()
    false_negatives: tuple[str, ...] = ()
    neighbours: tuple[str, ...] = ()
    """Names of the skills that it stood among."""
    repeats: int = 0
    models: dict[str, float] = {}
    """Name to accuracy."""
    models_skipped: dict[str, str] = {}
    """Name to reason."""
    errors: int = 0
    """Runs that did not happen. They count neither as triggered nor as not."""
    failure: Failure | None = None
    """The commonest reason why the report is not complete."""
    complete: bool = True
    notes: tuple[str, ...] = ()


def summarise_triggers(
    listing: Listing,
    rivals: Sequence[Listing],
    queries: Sequence[TriggerQuery],
    trials: Sequence[Trial],
    models: Sequence[ModelSettings],
    repeats: int,
) -> TriggerReport:
    failed = [(trial.model, trial.outcome) for trial in trials if isinstance(trial.outcome, Failure)]
    skipped = {model: failure.message for model, failure in failed if failure.kind == "unavailable"}
    weights = {model.name: model.weight for model in models if model.name not in skipped}
    failures = Counter(failure for model, failure in failed if model in weights or not weights)
    by_query = defaultdict(list)
    for trial in trials:
        if trial.model in weights:
            by_query[trial.query].append(trial)
    results = [_result(query, by_query[query.query], listing.name, weights) for query in queries]
    scored = [result for result in results if result.passed is not None]
    tallies = {
        "accuracy": [bool(result.passed) for result in scored],
        "precision": [result.should_trigger for result in scored if result.triggered],
        "recall": [bool(result.triggered) for result in scored if result.should_trigger],
    }
    shares = {name: fmean(tally) for name, tally in tallies.items() if tally}
    return TriggerReport(
        slug=listing.slug,
        accuracy=shares.get("accuracy"),
        precision=shares.get("precision"),
        recall=shares.get("recall"),
        intervals={name: wilson(sum(tally), len(tally)) for name, tally in tallies.items() if tally},
        queries=tuple(results),
        false_positives=tuple(result.query for result in scored if result.triggered and not result.passed),
        false_negatives=tuple(result.query for result in scored if not (result.triggered or result.passed)),
        neighbours=tuple(sorted(rival.name for rival in rivals)),
        repeats=repeats,
        models=_accuracy_by_model(scored),
        models_skipped=skipped,
        errors=failures.total(),
        failure=failures.most_common(1)[0][0] if failures else None,
        complete=not failures,
        notes=_notes(results, rivals, [model for model in models if model.name in weights]),
    )


def _result(query: TriggerQuery, trials: list[Trial], name: str, weights: Mapping[str, float]) -> QueryResult:
    result = QueryResult(query=query.query, should_trigger=query.should_trigger, split=query.split)
    if query.observed is not None:
        return _with_rate(replace(result, observed=True), float(query.observed))
    choices = [(trial.model, trial.outcome) for trial in trials if not isinstance(trial.outcome, Failure)]
    loads = defaultdict(list)
    for model, loaded in choices:
        loads[model].append(name in loaded)
    rates = {model: fmean(loaded) for model, loaded in loads.items()}
    taken = Counter(other for _, loaded in choices if name not in loaded for other in sorted(set(loaded)))
    result = replace(
        result,
        runs=len(choices),
        loads=sum(map(sum, loads.values())),
        errors=len(trials) - len(choices),
        models=rates,
        taken_by=dict(taken.most_common()),
    )
    return _with_rate(result, fmean(rates.values(), [weights[model] for model in rates])) if rates else result


def _with_rate(result: QueryResult, rate: float) -> QueryResult:
    triggered = _is_triggered(rate)
    return replace(result, rate=rate, triggered=triggered, passed=triggered == result.should_trigger)


def _is_triggered(rate: float) -> bool:
    return round(rate, 9) >= 0.5


def _accuracy_by_model(results: Sequence[QueryResult]) -> dict[str, float]:
    right = defaultdict(list)
    for result in results:
        for model, rate in result.models.items():
            right[model].append(_is_triggered(rate) == result.should_trigger)
    return {model: fmean(tally) for model, tally in right.items()}


def _notes(
    results: Sequence[QueryResult], rivals: Sequence[Listing], models: Sequence[ModelSettings]
) -> tuple[str, ...]:
    asked = any(result.runs for result in results)
    observed = sum(result.observed for result in results)
    by_name = ", ".join(model.name for model in models if not model.tools)
    programs = ", ".join(model.name for model in models if model.provider == "command")
    wanted = {result.should_trigger for result in results}
    notes = {
        f"{by_name}: with no tools, the model chose a skill by name, unlike an agent.": asked and by_name,
        f"{programs}: left out, since a program does not report which skill it loaded.": programs,
        "No other skill stood beside this one, which makes triggering easier.": asked and not rivals,
        f"{observed} of {len(results)} queries were scored as filled in, with no model.": observed,
        "Every query should trigger, so loading the skill too often cannot show.": wanted == {True},
        "No query should trigger, so a skill that never loads would pass.": wanted == {False},
    }
    return tuple(note for note, applies in notes.items() if applies)
