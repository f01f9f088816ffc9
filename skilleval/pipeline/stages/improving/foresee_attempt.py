"""`plan for=improve` and `for=ablate`: what each is likely to take, and the most that it can."""

from collections.abc import Sequence

from msgspec.structs import replace

from skilleval.analysis.benchmark import Benchmark
from skilleval.evaluation.evaluate import evaluate
from skilleval.evaluation.harness import Arm
from skilleval.improve.attempt_size import Size, size_of_search
from skilleval.improve.frozen_cases import sizes_with_designed
from skilleval.improve.held_out import split_cases, split_queries
from skilleval.pipeline.loaded_skill import LoadedSkill
from skilleval.pipeline.plan import Foresight
from skilleval.pipeline.stages.design_cases import awaits_cases
from skilleval.pipeline.stages.improving.attempt_price import calls_of_a_run, proposal_call
from skilleval.pipeline.stages.improving.make_attempt import (
    assignment_for,
    is_settled,
    measured_suite,
    usual_repeats,
)
from skilleval.pipeline.stages.measure import judge_calls
from skilleval.pipeline.stages.measure_triggers import TYPICAL_TRIGGER
from skilleval.project.records import read_optional
from skilleval.scheduling.dry_run import Item, ListingScheduler
from skilleval.skills.sections import sections_of, without_sections


def foresee_attempt(loaded: LoadedSkill, _: Sequence[Item]) -> Foresight:
    """A skill that has not been evaluated as it stands is priced as if its body needed mending."""
    session, foreseen = loaded.session, Foresight()
    if loaded.gated or not (loaded.cases or loaded.suite.trigger_queries or awaits_cases(loaded)):
        return foreseen
    if is_settled(loaded):
        return foreseen
    benchmark, improver = _current_benchmark(loaded), session.settings.improver()
    behaviour, triggering = True, False
    if benchmark:
        assignment = assignment_for(loaded, benchmark, session.account().stored_only())
        if assignment.why_ineligible() or (assignment.is_beaten and not assignment.force):
            return foreseen
        behaviour, triggering = assignment.mends_behaviour, assignment.mends_triggering
    suite, settings = measured_suite(loaded), session.settings.improve
    cases, queries = sizes_with_designed(split_cases(suite.cases), split_queries(suite.trigger_queries))

    def add(calls: list[Item], likely: int, most: int) -> None:
        foreseen.likely += calls * likely
        foreseen.possible += calls * (most - likely)

    def add_proposals(size: Size) -> None:
        add([proposal_call(loaded, improver)] if improver else [], size.rounds, settings.rounds + 1)

    if behaviour:
        sections = len(sections_of(loaded.skill.body))
        size = size_of_search(*cases, usual_repeats(loaded), settings, sections, bool(improver))
        limit = (settings.max_runs or size.most_runs * len(loaded.models)) // len(loaded.models)
        runs = [item for model in loaded.models for item in calls_of_a_run(loaded, model, benchmark)]
        add(runs, min(size.runs, limit), min(size.most_runs, limit))
        add_proposals(size)
    if improver and (triggering or (suite.trigger_queries and not benchmark)):
        size = size_of_search(*queries, session.settings.trigger_repeats, settings, 0, True)
        runs = [Item("trigger", model, TYPICAL_TRIGGER) for model in loaded.models]
        add(runs, size.runs * triggering, size.most_runs)
        add_proposals(size)
    return foreseen


def foresee_ablation(loaded: LoadedSkill, _: Sequence[Item]) -> Foresight:
    listing = ListingScheduler(loaded.session.dispatcher.store, loaded.session.why_unavailable)
    cases = [replace(case, assertions=()) for case in loaded.cases]
    arms = [Arm("", without_sections(loaded.skill, [each])) for each in sections_of(loaded.skill.body)]
    evaluate(loaded.skill, cases, arms, loaded.models, usual_repeats(loaded), loaded.harness(listing))
    return Foresight(listing.missing + judge_calls(loaded, loaded.cases, len(listing.missing)))


def _current_benchmark(loaded: LoadedSkill) -> Benchmark | None:
    benchmark = read_optional(loaded.indexed.workspace.benchmark, Benchmark)
    if not benchmark or benchmark.status == "incomplete" or awaits_cases(loaded):
        return None
    measured = benchmark.provenance
    same_models = set(measured.models_configured) == {model.name for model in loaded.models}
    return benchmark if same_models and measured.skill_fingerprint == loaded.skill.fingerprint else None
