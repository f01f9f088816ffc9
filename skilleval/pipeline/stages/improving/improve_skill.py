"""`ablate:<slug>`, `brief:<slug>`, `improve:<slug>` and `adopt:<slug>`."""

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.improvement import Ablation, Improvement
from skilleval.analysis.summary import summarise
from skilleval.improve.ablate import ablate
from skilleval.improve.adopt import adopt, changes_to_adopt, is_adopted, rewrite_to_adopt
from skilleval.improve.brief import write_brief
from skilleval.improve.journal import Journal
from skilleval.improve.trial import Unfinished
from skilleval.pipeline.done import Done
from skilleval.pipeline.loaded_skill import LoadedSkill
from skilleval.pipeline.session import Session
from skilleval.pipeline.stages.improving.attempt_files import (
    backup_folder,
    show_improvement,
    write_beside_skill,
)
from skilleval.pipeline.stages.improving.make_attempt import (
    assignment_for,
    attempt_improvement,
    briefed,
    current_attempt,
    is_settled,
    trial_for,
)
from skilleval.pipeline.stages.measure import graded_runs
from skilleval.pipeline.stages.measure_triggers import buy_triggers
from skilleval.pipeline.stages.write_benchmark import provenance_of
from skilleval.project.errors import UserError
from skilleval.project.files import write_file
from skilleval.project.paths import IMPROVED_SKILL, IMPROVEMENT_LOG
from skilleval.project.records import read_optional, write_record
from skilleval.project.terminal import say
from skilleval.reports.improvement import diff_text
from skilleval.scheduling.dispatcher import Account
from skilleval.scheduling.jobs import Scheduler


def _not_measured(session: Session, stage: str, benchmark: Benchmark | None) -> Done:
    cause = benchmark.cause or benchmark.status if benchmark else "its evaluation failed"
    return Done(problem=f"nothing to measure: {cause}") if stage in session.asked_alone else Done(stale=True)


def write_ablation(loaded: LoadedSkill, scheduler: Scheduler) -> Done:
    session, indexed = loaded.session, loaded.indexed
    benchmark = read_optional(indexed.workspace.benchmark, Benchmark)
    if not benchmark or benchmark.status != "complete":
        return _not_measured(session, "ablate", benchmark)
    try:
        ablation = ablate(loaded.skill, loaded.cases, trial_for(loaded, benchmark, scheduler))
    except Unfinished as stop:
        return Done(problem=str(stop))
    write_record(indexed.workspace.ablation, ablation)
    say(f"{indexed.slug}: what each section earns\ntokens  earns  95% interval    section")
    for each in ablation.sections:
        low, high = each.interval
        say(f"{each.tokens:6}  {each.earns:+.2f}  {low:+.2f} to {high:+.2f}  {each.heading}")
    return Done()


def brief_skill(loaded: LoadedSkill, scheduler: Scheduler) -> Done:
    session, indexed = loaded.session, loaded.indexed
    benchmark = read_optional(indexed.workspace.benchmark, Benchmark)
    if not benchmark or benchmark.status != "complete":
        return _not_measured(session, "brief", benchmark)
    path = session.project.relative(indexed.entry.folder / loaded.skill.file_name)
    ablation = read_optional(indexed.workspace.ablation, Ablation)
    try:
        assignment = briefed(loaded, assignment_for(loaded, benchmark, scheduler))
        text = write_brief(assignment, path, ablation).as_yaml()
    except Unfinished as stop:
        return Done(problem=str(stop))
    write_file(indexed.workspace.brief, text)
    say(f"{text if 'brief' in session.asked_alone else ''}Brief: {indexed.workspace.brief}")
    return Done()


def attempt_ahead(loaded: LoadedSkill, account: Account) -> None:
    """Make the attempt beside other skills' attempts. Its benchmark.json may not be written yet."""
    if is_settled(loaded):
        return
    session, slug = loaded.session, loaded.indexed.slug
    runs = [run.result for model in loaded.models for run in graded_runs(loaded, model, account)]
    benchmark = summarise(
        slug,
        runs,
        loaded.preflight,
        provenance_of(loaded, 1),
        triggers=buy_triggers(loaded, account) if session.is_triggered(loaded.indexed) else None,
        prompts={case.id: case.prompt for case in loaded.cases},
    )
    if not (assignment := assignment_for(loaded, benchmark, account)).why_ineligible():
        session.attempts_made[slug] = attempt_improvement(loaded, assignment), account.keys


def improve_skill(loaded: LoadedSkill, account: Account) -> Done:
    session, indexed = loaded.session, loaded.indexed
    alone = "improve" in session.asked_alone
    attempt, keys = session.attempts_made.pop(indexed.slug, (None, set()))
    account.keys |= keys
    if not (benchmark := read_optional(indexed.workspace.benchmark, Benchmark)):
        return _not_measured(session, "improve", benchmark)
    if not (attempt or is_settled(loaded)):
        assignment = assignment_for(loaded, benchmark, account)
        if reason := assignment.why_ineligible():
            if alone:
                say(f"{indexed.slug}: {reason}")
            return Done(stale=alone)
        attempt = attempt_improvement(loaded, assignment)
    if attempt and attempt.outcome == "unfinished":
        return Done(problem=attempt.summary)
    if attempt:
        _announce(loaded, attempt)
    elif alone:
        say(f"{indexed.slug}: nothing has changed since the last attempt; again=1 makes another.")
    if not (standing := current_attempt(loaded)):
        return Done(stale=alone)
    show_improvement(session, indexed, account)
    is_new = attempt is not None and attempt.attempt == standing.attempt
    return Done(watch=write_beside_skill(loaded, standing, is_new), stale=session.options.again)


def _announce(loaded: LoadedSkill, attempt: Improvement) -> None:
    indexed = loaded.indexed
    say(f"{indexed.slug}: {attempt.summary}")
    if attempt.outcome == "improved":
        shown = indexed.entry.folder / (IMPROVEMENT_LOG if loaded.skill.members else IMPROVED_SKILL)
        say(f"  Read {shown}, and take it with `doit adopt:{indexed.slug}`.")
        _caution(attempt)
    elif attempt.finished:
        say(f"  The steps are in {indexed.entry.folder / IMPROVEMENT_LOG}; again=1 makes another attempt.")


def _caution(attempt: Improvement) -> None:
    for caution in attempt.cautions:
        say(f"  Read the edit first. {caution}")


def adopt_rewrite(loaded: LoadedSkill, _: Scheduler) -> Done:
    session, indexed = loaded.session, loaded.indexed
    slug, folder = indexed.slug, indexed.entry.folder
    skill = loaded.skill
    if not (improvement := rewrite_to_adopt(Journal(session.project.store, slug).attempts(), skill)):
        if "adopt" in session.asked_alone:
            raise UserError(f"there is no confirmed rewrite; `doit improve:{slug}` looks for one")
        return Done()
    if is_adopted(folder, improvement):
        say(f"{slug}: already adopted.")
        return Done()
    if indexed.entry.fetched:
        raise UserError(f"it is a pinned copy of {indexed.entry.source}; take {IMPROVED_SKILL} to its source")
    changes = changes_to_adopt(folder, skill, improvement)
    say(diff_text(changes))
    _caution(improvement)
    if set(changes) != set(improvement.changes):
        say(f"{IMPROVED_SKILL} was edited after its confirmation, so this very text has not been measured.")
    backup = backup_folder(indexed.workspace, improvement.skill_fingerprint)
    adopt(folder, skill, changes, backup)
    say(f"{slug}: adopted. The old text is in {backup}. Run `doit` to bring its card up to date.")
    return Done()
