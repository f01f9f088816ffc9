"""The files that show a skill's attempts. All of them can be written again from the store."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.improvement import Improvement
from skilleval.evaluation.run_folders import write_run
from skilleval.improve.adopt import is_adopted, proposal_paths
from skilleval.improve.before_after import Variant, compare
from skilleval.improve.edits import texts_of, with_changes
from skilleval.improve.journal import Journal
from skilleval.improve.trial import Unfinished
from skilleval.pipeline.iterations import prune_runs, write_snapshot
from skilleval.pipeline.loaded_skill import LoadedSkill
from skilleval.pipeline.session import Session
from skilleval.pipeline.skill_index import IndexedSkill
from skilleval.pipeline.stages.improving.make_attempt import assignment_for, current_attempt, journal_of
from skilleval.project.files import decode_text, digest_bytes, write_file
from skilleval.project.paths import IMPROVED_SKILL, IMPROVEMENT_LOG, Workspace
from skilleval.project.records import FORMAT, read_record, write_record
from skilleval.reports.improvement import render_log
from skilleval.scheduling.jobs import Scheduler


def show_improvement(session: Session, indexed: IndexedSkill, scheduler: Scheduler) -> None:
    """Bring improvement.json and the improved variant in step with the skill as it is. It buys nothing."""
    workspace, attempts = indexed.workspace, Journal(session.project.store, indexed.slug).attempts()
    if not (attempts or workspace.improvement.is_file()):
        return
    loaded, variant = session.load(indexed.slug), None
    record = current_attempt(loaded)
    if record and record.outcome == "improved":
        record, variant = _remeasured(loaded, record, scheduler.stored_only())
    elif record or not any(is_adopted(indexed.entry.folder, each) for each in attempts):
        session.project.card(indexed.slug, session.version, improved=True).unlink(missing_ok=True)
    if variant:
        _write_variant(workspace.improved, variant)
    else:
        shutil.rmtree(workspace.improved.folder, ignore_errors=True)
    _save_apart(workspace, record)
    if record:
        write_record(workspace.improvement, record)
    else:
        workspace.improvement.unlink(missing_ok=True)


def write_beside_skill(loaded: LoadedSkill, attempt: Improvement, is_new: bool) -> list[Path]:
    """The log, and the rewrite if there is one. Only a new rewrite displaces one that a person edited."""
    folder, attempts = loaded.indexed.entry.folder, journal_of(loaded).attempts()
    write_file(folder / IMPROVEMENT_LOG, render_log(attempts))
    written = [folder / IMPROVEMENT_LOG]
    rewritten = texts_of(with_changes(loaded.skill, attempt.changes)) if attempt.outcome == "improved" else {}
    for path, proposal in proposal_paths(folder, loaded.skill).items():
        text = rewritten.get(path)
        if loaded.skill.members and path not in {change.path for change in attempt.changes}:
            text = None
        if _is_edited(proposal, loaded, attempts):
            if not (text and is_new):
                continue
            edited = proposal.read_bytes()
            write_file(backup_folder(loaded.indexed.workspace, digest_bytes(edited)) / IMPROVED_SKILL, edited)
        if text:
            write_file(proposal, text)
        else:
            proposal.unlink(missing_ok=True)
        written.append(proposal)
    return written


def backup_folder(workspace: Workspace, digest: str) -> Path:
    return workspace.folder / "replaced" / digest[:12]


def _is_edited(proposal: Path, loaded: LoadedSkill, attempts: Sequence[Improvement]) -> bool:
    ours = {loaded.skill.text, *(change.after for each in attempts for change in each.changes)}
    return proposal.is_file() and decode_text(proposal.read_bytes()) not in ours


def _remeasured(
    loaded: LoadedSkill, record: Improvement, stored: Scheduler
) -> tuple[Improvement, Variant | None]:
    benchmark = read_record(loaded.indexed.workspace.benchmark, Benchmark)
    try:
        return compare(assignment_for(loaded, benchmark, stored), record)
    except Unfinished:
        caution = (
            "That was with other models, settings or judge, so it has no row on the leaderboard; "
            f"`doit improve:{record.slug} again=1` tries with the present ones."
        )
        return replace(record, summary=f"{record.summary} {caution}"), None


def _save_apart(workspace: Workspace, record: Improvement | None) -> None:
    added = record.proposed_assertions if record else ()
    documents = {
        "designed-cases.json": record.designed_suite if record else None,
        "added-assertions.json": {"format": FORMAT, "assertions": added} if added else None,
    }
    for name, document in documents.items():
        if document:
            write_file(workspace.folder / name, json.dumps(document, indent=1, ensure_ascii=False) + "\n")
        else:
            (workspace.folder / name).unlink(missing_ok=True)


def _write_variant(workspace: Workspace, variant: Variant) -> None:
    folder = workspace.iteration(variant.benchmark.provenance.iteration)
    shown = read_record(workspace.benchmark, Benchmark) if workspace.benchmark.is_file() else None
    if shown and shown.provenance.skill_fingerprint != variant.skill.fingerprint:
        shutil.rmtree(workspace.folder)
    benchmark = replace(variant.benchmark, runs=tuple(write_run(folder, run) for run in variant.runs))
    prune_runs(folder, {run.folder for run in benchmark.runs})
    write_snapshot(folder, variant.skill)
    write_record(folder / "benchmark.json", benchmark)
    write_record(workspace.preflight, variant.preflight)
    if variant.triggers:
        write_record(workspace.trigger, variant.triggers)
    write_record(workspace.benchmark, benchmark)
