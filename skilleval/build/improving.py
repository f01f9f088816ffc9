"""From a skill's workspace to an attempt at improving it."""

from dataclasses import replace as replace_fields

from msgspec.structs import replace

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.improvement import Improvement
from skilleval.build.subjects import Subject
from skilleval.build.tasks.trigger import neighbours_by_slug
from skilleval.evaluation.feedback import Feedback, read_feedback
from skilleval.evolution.assignment import Assignment
from skilleval.evolution.dossier import Dossier, compile_dossier, inputs_of, next_attempt, train_remarks
from skilleval.evolution.held_out import sides_of, with_sides
from skilleval.evolution.improve import improve
from skilleval.evolution.journal import Journal, standing_attempt
from skilleval.evolution.trial import Trial
from skilleval.preflight.inspect import run_preflight
from skilleval.project.settings import Grants
from skilleval.scheduling.jobs import Scheduler
from skilleval.suites.suite import Suite

_REPEATS_WHERE_AUTO = 3


def journal_of(subject: Subject) -> Journal:
    return Journal(subject.session.project.store, subject.outline.slug)


def measured_suite(subject: Subject) -> Suite:
    """With a side for every case and query."""
    return with_sides(replace(subject.suite, cases=tuple(subject.cases)), journal_of(subject).sides())


def shown_suite(subject: Subject) -> Suite:
    """For work that shows its train half to a model, after which the halves may not change."""
    suite = measured_suite(subject)
    journal_of(subject).keep_sides(sides_of(suite))
    return suite


def trial_for(subject: Subject, benchmark: Benchmark, scheduler: Scheduler) -> Trial:
    repeats = subject.session.settings.repeats
    models = [model for model in subject.models if model.name not in benchmark.models_skipped]
    harness = subject.harness(scheduler)
    return Trial(subject.skill, models, _REPEATS_WHERE_AUTO if repeats == "auto" else repeats, harness)


def assignment_for(subject: Subject, benchmark: Benchmark, scheduler: Scheduler) -> Assignment:
    """Enough to tell whether to try, and to measure a rewrite. `briefed` adds what trying takes."""
    session, entry = subject.session, subject.outline.entry
    grants = session.settings.grants.get(entry.slug, Grants())
    return Assignment(
        trial=trial_for(subject, benchmark, scheduler),
        suite=measured_suite(subject),
        benchmark=benchmark,
        dossier=Dossier(inputs=_inputs(subject)),
        inspect=lambda skill: run_preflight(
            entry.source, skill, subject.suite, grants, entry.tier, entry.folder
        ),
        improver=session.settings.improver(),
        settings=session.settings.improve,
        trigger_repeats=session.settings.trigger_repeats,
        force=session.options.force,
    )


def briefed(subject: Subject, assignment: Assignment) -> Assignment:
    session, slug, journal = subject.session, subject.outline.slug, journal_of(subject)
    dossier = journal.dossier(_start(subject)) or compile_dossier(
        session.project.knowledge,
        slug,
        subject.skill,
        shown_suite(subject),
        assignment.improver.name if assignment.improver else None,
        _feedback(subject),
        journal.attempts(),
    )
    return replace_fields(assignment, dossier=dossier, neighbours=neighbours_by_slug(session).get(slug, ()))


def current_attempt(subject: Subject) -> Improvement | None:
    """The finished attempt that stands for the skill and its cases as they are now."""
    attempts = journal_of(subject).attempts()
    return standing_attempt(attempts, _inputs(subject)) if attempts else None


def is_settled(subject: Subject) -> bool:
    """Whether an attempt has finished, and nothing asks for another."""
    options, record = subject.session.options, current_attempt(subject)
    if record is None or options.again or journal_of(subject).dossier(_start(subject)):
        return False
    # A skill that was written up and left has had no edit tried on it.
    return bool(record.train_cases or record.steps) or not options.force


def attempt_improvement(subject: Subject, assignment: Assignment) -> Improvement:
    assignment, journal = briefed(subject, assignment), journal_of(subject)
    journal.begin(_start(subject), assignment.dossier)
    attempt = improve(assignment)
    if attempt.finished:
        journal.finish(attempt)
    return attempt


def _inputs(subject: Subject) -> str:
    return inputs_of(subject.skill, measured_suite(subject))


def _feedback(subject: Subject) -> Feedback:
    workspace = subject.outline.workspace
    return read_feedback(map(workspace.feedback, workspace.iterations()))


def _start(subject: Subject) -> object:
    """What a stopped attempt must still agree with, to be resumed."""
    improver = subject.session.settings.improver()
    return [
        next_attempt(journal_of(subject).attempts()),
        _inputs(subject),
        improver.name if improver else None,
        train_remarks(measured_suite(subject), _feedback(subject)),
    ]
