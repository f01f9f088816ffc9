"""`card:<slug>` and `leaderboard`."""

from collections.abc import Iterator

from msgspec.structs import replace

from skilleval.analysis.benchmark import Row
from skilleval.analysis.ranking import rank
from skilleval.pipeline.done import Done
from skilleval.pipeline.loaded_skill import LoadedSkill
from skilleval.pipeline.session import Session
from skilleval.pipeline.skill_index import IndexedSkill
from skilleval.pipeline.stages.improving.attempt_files import show_improvement
from skilleval.project.files import write_file
from skilleval.project.records import read_optional
from skilleval.reports.card import render_card
from skilleval.reports.improvement import render_comparison_card
from skilleval.reports.inputs import current_improvement, load_report_inputs
from skilleval.reports.leaderboard import write_leaderboard
from skilleval.reports.skill_page import remove_report, write_report
from skilleval.scheduling.jobs import Scheduler


def write_card(loaded: LoadedSkill, scheduler: Scheduler) -> Done:
    session, indexed = loaded.session, loaded.indexed
    project, workspace = session.project, indexed.workspace
    if not workspace.benchmark.is_file():
        return Done(stale=True)
    show_improvement(session, indexed, scheduler)
    inputs = load_report_inputs(workspace, session.version)
    write_file(project.card(indexed.slug, session.version), render_card(inputs))
    attachments = write_report(project.report(indexed.slug), inputs)
    watch = [workspace.comparison, workspace.calibration, workspace.ablation, workspace.improvement]
    # One attachment stands for its folder, so that an unchanged build does not look at thousands.
    watch += [workspace.explanation, workspace.cases, *workspace.versus_files(), *attachments[:1]]
    watch += map(workspace.feedback, workspace.iterations())
    if workspace.trigger.is_file():
        watch.append(workspace.trigger)
    card, page = project.improved_pages(indexed.slug, session.version)
    if inputs.improvement and workspace.improved.benchmark.is_file():
        write_file(card, render_comparison_card(inputs.improvement, session.version))
        improved = load_report_inputs(workspace.improved, session.version)
        watch += write_report(page, replace(improved, improvement=inputs.improvement))[:1]
        watch += [card, page, workspace.improved.benchmark]
    else:
        remove_report(page)
    return Done(watch=watch)


def _rows(session: Session, indexed: IndexedSkill) -> Iterator[Row]:
    problem, _ = session.problems.get(f"benchmark:{indexed.slug}", (None, 0))
    row = read_optional(indexed.workspace.benchmark, Row)
    row = row or Row(slug=indexed.slug, name=indexed.facts.name, status="incomplete", cause=problem)
    improvement = current_improvement(indexed.workspace)
    yield replace(row, flags=row.flags + improvement.flags) if improvement else row
    if improvement and (improved := read_optional(indexed.workspace.improved.benchmark, Row)):
        yield improved


def publish_leaderboard(session: Session, _: Scheduler) -> Done:
    rows = rank([row for indexed in session.skills for row in _rows(session, indexed)])
    watch = write_leaderboard(session.project, rows, session.version)
    for indexed in session.skills:
        watch.append(indexed.workspace.improvement)
        if indexed.workspace.improvement.is_file():
            watch.append(indexed.workspace.improved.benchmark)
    if not session.registry:
        return Done(
            watch, problem="no skill found: add a folder with a SKILL.md, or evals/skill-registry.json"
        )
    unmeasured = rows and all(row.status in ("no-evals", "dependency-gated") for row in rows)
    return Done(
        watch, problem="no skill could be measured" if unmeasured and not session.options.shard else None
    )
