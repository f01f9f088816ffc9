"""From a skill's workspace to an attempt at improving it."""

from dataclasses import replace as replace_fields

from msgspec.structs import replace

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.improvement import Improvement
from skilleval.evaluation.feedback import Feedback, read_feedback
from skilleval.evaluation.trigger_test import neighbours_for
from skilleval.improve.assignment import Assignment
from skilleval.improve.attempt import improve
from skilleval.improve.held_out import sides_of, with_sides
from skilleval.improve.journal import Journal, standing_attempt
from skilleval.improve.starting_context import (
    StartingContext,
    compile_context,
    inputs_of,
    next_attempt,
    train_remarks,
)
from skilleval.improve.trial import Trial
from skilleval.pipeline.loaded_skill import LoadedSkill
from skilleval.pipeline.stages.improving.attempt_price import affordable_runs
from skilleval.preflight.inspect import run_preflight
from skilleval.scheduling.jobs import Scheduler
from skilleval.suites.suite import Suite

_REPEATS_WHERE_AUTO = 3


def journal_of(loaded: LoadedSkill) -> Journal:
    return Journal(loaded.session.project.store, loaded.indexed.slug)


def measured_suite(loaded: LoadedSkill) -> Suite:
    """With a side for every case and query."""
    return with_sides(replace(loaded.suite, cases=tuple(loaded.cases)), journal_of(loaded).sides())


def shown_suite(loaded: LoadedSkill) -> Suite:
    """For work that shows its train half to a model, after which the halves may not change."""
    suite = measured_suite(loaded)
    journal_of(loaded).keep_sides(sides_of(suite))
    return suite


def usual_repeats(loaded: LoadedSkill) -> int:
    repeats = loaded.session.settings.repeats
    return _REPEATS_WHERE_AUTO if repeats == "auto" else repeats


def trial_for(loaded: LoadedSkill, benchmark: Benchmark, scheduler: Scheduler) -> Trial:
    models = [model for model in loaded.models if model.name not in benchmark.models_skipped]
    harness = loaded.harness(scheduler)
    return Trial(loaded.skill, models, usual_repeats(loaded), harness)


def assignment_for(loaded: LoadedSkill, benchmark: Benchmark, scheduler: Scheduler) -> Assignment:
    """Enough to tell whether to try, and to measure a rewrite. `briefed` adds what trying takes."""
    session, entry = loaded.session, loaded.indexed.entry
    grants = session.settings.grants_of(entry.slug, entry.group)
    return Assignment(
        trial=trial_for(loaded, benchmark, scheduler),
        suite=measured_suite(loaded),
        benchmark=benchmark,
        dossier=StartingContext(inputs=_inputs(loaded)),
        inspect=lambda skill: run_preflight(
            entry.source, skill, loaded.suite, grants, entry.tier, entry.folder
        ),
        improver=session.settings.improver(),
        settings=session.settings.improve,
        trigger_repeats=session.settings.trigger_repeats,
        force=session.options.force,
    )


def briefed(loaded: LoadedSkill, assignment: Assignment) -> Assignment:
    session, slug, journal = loaded.session, loaded.indexed.slug, journal_of(loaded)
    dossier = journal.dossier(_start(loaded)) or compile_context(
        session.project.knowledge,
        slug,
        loaded.skill,
        shown_suite(loaded),
        assignment.improver.name if assignment.improver else None,
        _feedback(loaded),
        journal.attempts(),
    )
    neighbours = neighbours_for(loaded.suite, session.neighbours.get(slug, ()))
    return replace_fields(assignment, dossier=dossier, neighbours=neighbours, earlier=journal.attempts())


def current_attempt(loaded: LoadedSkill) -> Improvement | None:
    """The finished attempt that stands for the skill and its cases as they are now."""
    attempts = journal_of(loaded).attempts()
    return standing_attempt(attempts, _inputs(loaded)) if attempts else None


def is_settled(loaded: LoadedSkill) -> bool:
    """Whether an attempt has finished, and nothing asks for another."""
    options, record = loaded.session.options, current_attempt(loaded)
    if record is None or options.again or journal_of(loaded).dossier(_start(loaded)):
        return False
    # A skill that was written up and left has had no edit tried on it.
    return bool(record.train_cases or record.steps) or not options.force


def attempt_improvement(loaded: LoadedSkill, assignment: Assignment) -> Improvement:
    assignment, journal = briefed(loaded, assignment), journal_of(loaded)
    journal.begin(_start(loaded), assignment.dossier)
    affordable = affordable_runs(loaded, assignment.trial.models, assignment.benchmark)
    attempt = improve(replace_fields(assignment, affordable_runs=affordable))
    if attempt.finished:
        journal.finish(attempt)
    return attempt


def _inputs(loaded: LoadedSkill) -> str:
    return inputs_of(loaded.skill, measured_suite(loaded))


def _feedback(loaded: LoadedSkill) -> Feedback:
    workspace = loaded.indexed.workspace
    return read_feedback(map(workspace.feedback, workspace.iterations()))


def _start(loaded: LoadedSkill) -> object:
    """What a stopped attempt must still agree with, to be resumed."""
    improver = loaded.session.settings.improver()
    return [
        next_attempt(journal_of(loaded).attempts()),
        _inputs(loaded),
        improver.name if improver else None,
        train_remarks(measured_suite(loaded), _feedback(loaded)),
    ]
