"""`ablate:<slug>`, `brief:<slug>`, `improve:<slug>` and `adopt:<slug>`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.improvement import Ablation, Improvement
from skilleval.build.configs import Configs
from skilleval.build.outlines import Outline
from skilleval.build.rules import Done, Rule
from skilleval.build.session import Session
from skilleval.project.errors import UserError
from skilleval.project.files import write_file
from skilleval.project.paths import IMPROVED_SKILL, IMPROVEMENT_LOG
from skilleval.project.records import read_optional, write_record
from skilleval.project.terminal import say
from skilleval.scheduling.jobs import Scheduler

DOCS = {
    "ablate": "measure what each section of a skill earns, against the tokens it costs",
    "brief": "write advice on a skill as YAML, and change nothing",
    "improve": "rewrite a weak skill behind a held-out gate, beside the original",
    "adopt": "replace a skill with its confirmed rewrite",
}


def rules(session: Session) -> Iterator[Rule]:
    configs, options = Configs(session), session.options
    improving = {"force": options.force, "the improvement model": configs.model(session.settings.improver())}
    for outline in session.outlines:
        needs, ablation = [outline.workspace.benchmark], [outline.workspace.ablation]
        yield Rule("ablate", outline, partial(_ablate, session, outline), ablation, needs)
        yield Rule(
            "brief", outline, partial(_brief, session, outline), [_brief_file(outline)], needs, config=None
        )
        config = None if options.again else improving
        yield Rule("improve", outline, partial(_improve, session, outline), needs=needs, config=config)
        yield Rule("adopt", outline, partial(_adopt, session, outline), config=None)


def _brief_file(outline: Outline) -> Path:
    return outline.workspace.folder / "brief.yaml"


def _is_alone(session: Session, stage: str) -> bool:
    """Whether one skill was asked for, so that having nothing to do for it is worth saying."""
    in_batch = len(session.passes) > 1
    return not in_batch and sum(rule.stage == stage for rule in session.passes[-1].selected or ()) <= 1


def _not_measured(session: Session, stage: str, benchmark: Benchmark | None) -> Done:
    cause = benchmark.cause or benchmark.status if benchmark else "its evaluation failed"
    return Done(problem=f"nothing to measure: {cause}") if _is_alone(session, stage) else Done(stale=True)


def _ablate(session: Session, outline: Outline, scheduler: Scheduler) -> Done:
    from skilleval.build.improving import trial_for
    from skilleval.evolution.ablate import ablate
    from skilleval.evolution.trial import Unfinished

    subject, benchmark = session.subject(outline.slug), read_optional(outline.workspace.benchmark, Benchmark)
    if not benchmark or benchmark.status != "complete":
        return _not_measured(session, "ablate", benchmark)
    try:
        ablation = ablate(subject.skill, subject.cases, trial_for(subject, benchmark, scheduler))
    except Unfinished as stop:
        return Done(problem=str(stop))
    write_record(outline.workspace.ablation, ablation)
    say(f"{outline.slug}: what each section earns\ntokens  earns  95% interval    section")
    for each in ablation.sections:
        low, high = each.interval
        say(f"{each.tokens:6}  {each.earns:+.2f}  {low:+.2f} to {high:+.2f}  {each.heading}")
    return Done()


def _brief(session: Session, outline: Outline, scheduler: Scheduler) -> Done:
    from skilleval.build.improving import assignment_for, briefed
    from skilleval.evolution.brief import write_brief
    from skilleval.evolution.trial import Unfinished

    subject, benchmark = session.subject(outline.slug), read_optional(outline.workspace.benchmark, Benchmark)
    if not benchmark or benchmark.status != "complete":
        return _not_measured(session, "brief", benchmark)
    path = session.project.relative(outline.entry.folder / subject.skill.file_name)
    ablation = read_optional(outline.workspace.ablation, Ablation)
    try:
        assignment = briefed(subject, assignment_for(subject, benchmark, scheduler))
        text = write_brief(assignment, path, ablation).as_yaml()
    except Unfinished as stop:
        return Done(problem=str(stop))
    write_file(_brief_file(outline), text)
    say(f"{text if _is_alone(session, 'brief') else ''}Brief: {_brief_file(outline)}")
    return Done()


def _improve(session: Session, outline: Outline, scheduler: Scheduler) -> Done:
    from skilleval.build.improving import assignment_for, attempt_improvement, current_attempt, is_settled
    from skilleval.build.rewrites import show_improvement, write_beside_skill

    subject, alone, attempt = session.subject(outline.slug), _is_alone(session, "improve"), None
    if not (benchmark := read_optional(outline.workspace.benchmark, Benchmark)):
        return _not_measured(session, "improve", benchmark)
    if not is_settled(subject):
        assignment = assignment_for(subject, benchmark, scheduler)
        if reason := assignment.why_ineligible():
            if alone:
                say(f"{outline.slug}: {reason}")
            return Done(stale=alone)
        attempt = attempt_improvement(subject, assignment)
        if attempt.outcome == "unfinished":
            return Done(problem=attempt.summary)
        _announce(outline, attempt)
    elif alone:
        say(f"{outline.slug}: nothing has changed since the last attempt; again=1 makes another.")
    if not (standing := current_attempt(subject)):
        return Done(stale=alone)
    show_improvement(session, outline, scheduler)
    is_new = attempt is not None and attempt.attempt == standing.attempt
    return Done(watch=write_beside_skill(subject, standing, is_new))


def _announce(outline: Outline, attempt: Improvement) -> None:
    say(f"{outline.slug}: {attempt.summary}")
    if attempt.outcome == "improved":
        say(f"  Read {outline.entry.folder / IMPROVED_SKILL}, and take it with `doit adopt:{outline.slug}`.")
    elif attempt.finished:
        say(f"  The steps are in {outline.entry.folder / IMPROVEMENT_LOG}; again=1 makes another attempt.")


def _adopt(session: Session, outline: Outline, _: Scheduler) -> Done:
    from skilleval.build.rewrites import backup_folder
    from skilleval.evolution.adopt import adopt, changes_to_adopt, is_adopted, rewrite_to_adopt
    from skilleval.evolution.journal import Journal
    from skilleval.reports.improvement import diff_text

    slug, folder = outline.slug, outline.entry.folder
    skill = session.subject(slug).skill
    if not (improvement := rewrite_to_adopt(Journal(session.project.store, slug).attempts(), skill)):
        if _is_alone(session, "adopt"):
            raise UserError(f"there is no confirmed rewrite; `doit improve:{slug}` looks for one")
        return Done()
    if is_adopted(folder, improvement):
        say(f"{slug}: already adopted.")
        return Done()
    if outline.entry.fetched:
        raise UserError(f"it is a pinned copy of {outline.entry.source}; take {IMPROVED_SKILL} to its source")
    changes = changes_to_adopt(folder, skill, improvement)
    say(diff_text(changes))
    if set(changes) != set(improvement.changes):
        say(f"{IMPROVED_SKILL} was edited after its confirmation, so this very text has not been measured.")
    backup = backup_folder(outline.workspace, improvement.skill_fingerprint)
    adopt(folder, changes, backup)
    say(f"{slug}: adopted. The old text is in {backup}. Run `doit` to bring its card up to date.")
    return Done()
