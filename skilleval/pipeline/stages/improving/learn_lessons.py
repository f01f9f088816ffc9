"""`learn` and `absorb`."""

from skilleval.analysis.benchmark import Benchmark
from skilleval.improve.journal import Journal
from skilleval.improve.reflect import reflect
from skilleval.improve.trial import Unfinished
from skilleval.knowledge.absorb import DEFERRED, absorb
from skilleval.knowledge.evidence import SkillEvidence, evidence_file
from skilleval.knowledge.learn import gather_evidence, rewrite_pages
from skilleval.pipeline.done import Done
from skilleval.pipeline.session import Session
from skilleval.pipeline.stages.improving.make_attempt import shown_suite, trial_for
from skilleval.project.errors import UserError
from skilleval.project.records import read_optional, write_record
from skilleval.project.terminal import say
from skilleval.scheduling.jobs import Scheduler


def learn_lessons(session: Session, scheduler: Scheduler) -> Done:
    knowledge = session.project.knowledge
    for indexed in session.skills:
        if benchmark := read_optional(indexed.workspace.benchmark, Benchmark):
            attempts = Journal(session.project.store, indexed.slug).attempts()
            evidence = gather_evidence(knowledge, benchmark, attempts)
            if evidence.evaluation or evidence.uses:
                write_record(evidence_file(knowledge, indexed.slug), evidence)
    changed = rewrite_pages(knowledge)
    problem = None
    if session.options.reflect:
        problem = _reflect(session, scheduler)
        changed += rewrite_pages(knowledge)
    count = len(set(changed))
    say(f"Learned: {count} of the pages in {knowledge}/ changed." if count else "Nothing new to learn.")
    return Done(problem=problem)


def _reflect(session: Session, scheduler: Scheduler) -> str | None:
    """Returns why some skill's runs could not be reflected on, if so."""
    if not (model := session.settings.improver()):
        raise UserError('reflect=1 needs a model: set "improvement_model" in evals/models.json')
    knowledge, problem = session.project.knowledge, None
    for indexed in session.skills:
        path = evidence_file(knowledge, indexed.slug)
        benchmark, evidence = (
            read_optional(indexed.workspace.benchmark, Benchmark),
            read_optional(path, SkillEvidence),
        )
        if evidence and benchmark and benchmark.status == "complete":
            loaded = session.load(indexed.slug)
            trial = trial_for(loaded, benchmark, scheduler)
            try:
                write_record(path, reflect(evidence, shown_suite(loaded), trial, model, knowledge))
            except Unfinished as stop:
                problem = f"could not reflect on {indexed.slug}: {stop}"
    return problem


def absorb_lessons(session: Session, _: Scheduler) -> Done:
    knowledge = session.project.knowledge
    found = absorb(knowledge)
    state = f"is now version {found.version}" if found.changed else f"stays at version {found.version}"
    where = f", with the reasons in {knowledge / DEFERRED}" if found.deferred else ""
    say(f"The method {state}. Lessons absorbed: {found.absorbed}; deferred: {found.deferred}{where}.")
    return Done()
