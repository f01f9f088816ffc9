"""`card:<slug>` and `leaderboard`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from skilleval.analysis.benchmark import Row
from skilleval.build.rules import Rule
from skilleval.pipeline.done import Done
from skilleval.pipeline.session import Session
from skilleval.pipeline.skill_index import IndexedSkill
from skilleval.project.files import write_file
from skilleval.project.records import read_optional
from skilleval.scheduling.jobs import Scheduler

DOCS = {
    "card": "write a skill's card and its report page",
    "leaderboard": "rank every skill (the default)",
}


def rules(session: Session) -> Iterator[Rule]:
    project, config = session.project, {"knowledge/VERSION": session.version}
    for indexed in session.skills:
        targets = [project.card(indexed.slug, session.version), project.report(indexed.slug)]
        # As targets, so that `clean` removes them.
        targets += filter(Path.is_file, _improved_pages(session, indexed))
        needs = [indexed.workspace.benchmark, indexed.workspace.preflight]
        yield Rule("card", indexed, partial(_card, session, indexed), targets, needs, config=config)
    yield Rule(
        "leaderboard",
        None,
        partial(_leaderboard, session),
        targets=[
            project.leaderboard / name for name in ("index.html", "leaderboard.json", "leaderboard.csv")
        ],
        needs=[indexed.workspace.benchmark for indexed in session.skills],
        after=["card"],
        config=config,
    )


def _improved_pages(session: Session, indexed: IndexedSkill) -> tuple[Path, Path]:
    project, slug = session.project, indexed.slug
    return project.card(slug, session.version, improved=True), project.report(slug, improved=True)


def _card(session: Session, indexed: IndexedSkill, scheduler: Scheduler) -> Done:
    from skilleval.pipeline.improvement_files import show_improvement
    from skilleval.reports.card import render_card
    from skilleval.reports.improvement import render_comparison_card
    from skilleval.reports.inputs import load_report_inputs
    from skilleval.reports.skill_page import render_report

    project, workspace = session.project, indexed.workspace
    if not workspace.benchmark.is_file():
        return Done(stale=True)
    show_improvement(session, indexed, scheduler)
    inputs = load_report_inputs(workspace, session.version)
    write_file(project.card(indexed.slug, session.version), render_card(inputs))
    write_file(project.report(indexed.slug), render_report(inputs))
    watch = [workspace.comparison, workspace.calibration, workspace.ablation, workspace.improvement]
    watch += map(workspace.feedback, workspace.iterations())
    if workspace.trigger.is_file():
        watch.append(workspace.trigger)
    card, page = _improved_pages(session, indexed)
    if inputs.improvement and workspace.improved.benchmark.is_file():
        write_file(card, render_comparison_card(inputs.improvement, session.version))
        improved = load_report_inputs(workspace.improved, session.version)
        write_file(page, render_report(replace(improved, improvement=inputs.improvement)))
        watch += [card, page, workspace.improved.benchmark]
    else:
        page.unlink(missing_ok=True)
    return Done(watch=watch)


def _rows(session: Session, indexed: IndexedSkill) -> Iterator[Row]:
    from skilleval.reports.inputs import current_improvement

    problem, _ = session.problems.get(f"benchmark:{indexed.slug}", (None, 0))
    row = read_optional(indexed.workspace.benchmark, Row)
    row = row or Row(slug=indexed.slug, name=indexed.facts.name, status="incomplete", cause=problem)
    improvement = current_improvement(indexed.workspace)
    yield replace(row, flags=row.flags + improvement.flags) if improvement else row
    if improvement and (improved := read_optional(indexed.workspace.improved.benchmark, Row)):
        yield improved


def _leaderboard(session: Session, _: Scheduler) -> Done:
    from skilleval.analysis.ranking import rank
    from skilleval.reports.leaderboard import write_leaderboard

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
