"""From a skill's workspace to an attempt at improving it, and back to files."""

import json
import shutil
from pathlib import Path

from msgspec.structs import replace

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.improvement import Improvement
from skilleval.build.iterations import write_snapshot
from skilleval.build.subjects import Subject
from skilleval.build.tasks.trigger import neighbours_by_slug
from skilleval.evaluation.feedback import read_feedback
from skilleval.evaluation.run_folders import write_run
from skilleval.evolution.assignment import Assignment
from skilleval.evolution.before_after import Variant
from skilleval.evolution.dossier import Dossier, compile_dossier, inputs_of
from skilleval.evolution.improve import Result, improve
from skilleval.evolution.trial import Trial
from skilleval.preflight.inspect import run_preflight
from skilleval.project.files import decode_text, write_file
from skilleval.project.paths import IMPROVED_SKILL, IMPROVEMENT_LOG, Workspace
from skilleval.project.records import FORMAT, read_optional, write_record
from skilleval.project.settings import Grants
from skilleval.reports.improvement import render_log
from skilleval.scheduling.jobs import Scheduler
from skilleval.suites.suite import Suite

_REPEATS_WHERE_AUTO = 3


def measured_suite(subject: Subject) -> Suite:
    return replace(subject.suite, cases=tuple(subject.cases))


def trial_for(subject: Subject, benchmark: Benchmark, scheduler: Scheduler) -> Trial:
    repeats = subject.session.settings.repeats
    models = [model for model in subject.models if model.name not in benchmark.models_skipped]
    harness = subject.harness(scheduler)
    return Trial(subject.skill, models, _REPEATS_WHERE_AUTO if repeats == "auto" else repeats, harness)


def assignment_for(subject: Subject, benchmark: Benchmark, scheduler: Scheduler) -> Assignment:
    session, entry = subject.session, subject.outline.entry
    grants = session.settings.grants.get(entry.slug, Grants())
    return Assignment(
        trial=trial_for(subject, benchmark, scheduler),
        suite=measured_suite(subject),
        benchmark=benchmark,
        dossier=_pending_dossier(subject) or _new_dossier(subject),
        inspect=lambda skill: run_preflight(
            entry.source, skill, subject.suite, grants, entry.tier, entry.folder
        ),
        improver=session.settings.improver(),
        settings=session.settings.improve,
        neighbours=neighbours_by_slug(session).get(entry.slug, ()),
        trigger_repeats=session.settings.trigger_repeats,
        force=session.options.force,
    )


def current_improvement(subject: Subject) -> Improvement | None:
    """The finished attempt on the skill and its cases as they are now."""
    record = read_optional(subject.outline.workspace.improvement, Improvement)
    return record if record and record.inputs == inputs_of(subject.skill, measured_suite(subject)) else None


def is_settled(subject: Subject) -> bool:
    """Whether an attempt has finished, and nothing asks for another."""
    options, record = subject.session.options, current_improvement(subject)
    if record is None or options.again or _pending_dossier(subject):
        return False
    return bool(record.steps) or not options.force


def attempt_improvement(subject: Subject, assignment: Assignment) -> Improvement:
    workspace = subject.outline.workspace
    write_record(_dossier_file(workspace), assignment.dossier)
    result = improve(assignment)
    if result.improvement.finished:
        _publish(subject, result)
    if result.improvement.outcome != "unfinished":
        _dossier_file(workspace).unlink()
    return result.improvement


def _dossier_file(workspace: Workspace) -> Path:
    return workspace.folder / "improving.json"


def _attempts(subject: Subject) -> list[Improvement]:
    record = read_optional(subject.outline.workspace.improvement, Improvement)
    return record.attempts if record else []


def _pending_dossier(subject: Subject) -> Dossier | None:
    dossier = read_optional(_dossier_file(subject.outline.workspace), Dossier)
    if dossier is None or dossier.inputs != inputs_of(subject.skill, measured_suite(subject)):
        return None
    return dossier if dossier.attempt > len(_attempts(subject)) else None


def _new_dossier(subject: Subject) -> Dossier:
    workspace, improver = subject.outline.workspace, subject.session.settings.improver()
    return compile_dossier(
        subject.session.project.knowledge,
        subject.outline.slug,
        subject.skill,
        measured_suite(subject),
        improver.name if improver else None,
        read_feedback(map(workspace.feedback, workspace.iterations())),
        _attempts(subject),
    )


def _publish(subject: Subject, result: Result) -> None:
    workspace, folder = subject.outline.workspace, subject.outline.entry.folder
    previous = read_optional(workspace.improvement, Improvement)
    record = previous.followed_by(result.improvement) if previous else result.improvement
    if record.attempt == result.improvement.attempt:
        _withdraw_variant(subject, previous)
        _save_apart(workspace, result)
    if result.variant:
        _write_variant(workspace.improved, result.variant)
        write_file(folder / IMPROVED_SKILL, result.variant.skill.text)
    write_file(folder / IMPROVEMENT_LOG, render_log(record))
    # Last, since it is what says that the attempt has finished.
    write_record(workspace.improvement, record)


def _withdraw_variant(subject: Subject, previous: Improvement | None) -> None:
    """An earlier text's rewrite goes, unless a person has edited it."""
    shutil.rmtree(subject.outline.workspace.improved.folder, ignore_errors=True)
    proposal = subject.outline.entry.folder / IMPROVED_SKILL
    ours = [change.after for change in previous.changes] if previous else []
    if proposal.is_file() and decode_text(proposal.read_bytes()) in ours:
        proposal.unlink()


def _save_apart(workspace: Workspace, result: Result) -> None:
    added = [found.text for found in result.improvement.added_assertions]
    documents = {
        "designed-cases.json": result.designed,
        "added-assertions.json": {"format": FORMAT, "assertions": added} if added else None,
    }
    for name, document in documents.items():
        if document:
            write_file(workspace.folder / name, json.dumps(document, indent=1, ensure_ascii=False) + "\n")
        else:
            (workspace.folder / name).unlink(missing_ok=True)


def _write_variant(workspace: Workspace, variant: Variant) -> None:
    folder = workspace.iteration(variant.benchmark.provenance.iteration)
    benchmark = replace(variant.benchmark, runs=tuple(write_run(folder, run) for run in variant.runs))
    write_snapshot(folder, variant.skill)
    write_record(folder / "benchmark.json", benchmark)
    write_record(workspace.preflight, variant.preflight)
    if variant.triggers:
        write_record(workspace.trigger, variant.triggers)
    write_record(workspace.benchmark, benchmark)
