"""`card:<slug>` and `leaderboard`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from skilleval.analysis.benchmark import Row
from skilleval.build.outlines import Outline
from skilleval.build.rules import Done, Rule
from skilleval.build.session import Session
from skilleval.project.files import write_file
from skilleval.project.records import read_optional
from skilleval.scheduling.jobs import Scheduler

DOCS = {
    "card": "write a skill's card and its report page",
    "leaderboard": "rank every skill (the default)",
}


def rules(session: Session) -> Iterator[Rule]:
    project, config = session.project, {"knowledge/VERSION": session.version}
    for outline in session.outlines:
        targets = [project.card(outline.slug, session.version), project.report(outline.slug)]
        # As targets, so that `clean` removes them.
        targets += filter(Path.is_file, _improved_pages(session, outline))
        needs = [outline.workspace.benchmark, outline.workspace.preflight]
        yield Rule("card", outline, partial(_card, session, outline), targets, needs, config=config)
    yield Rule(
        "leaderboard",
        None,
        partial(_leaderboard, session),
        targets=[
            project.leaderboard / name for name in ("index.html", "leaderboard.json", "leaderboard.csv")
        ],
        needs=[outline.workspace.benchmark for outline in session.outlines],
        after=["card"],
        config=config,
    )


def _improved_pages(session: Session, outline: Outline) -> tuple[Path, Path]:
    project, slug = session.project, outline.slug
    return project.card(slug, session.version, improved=True), project.report(slug, improved=True)


def _card(session: Session, outline: Outline, scheduler: Scheduler) -> Done:
    from skilleval.build.rewrites import show_improvement
    from skilleval.reports.card import render_card
    from skilleval.reports.improvement import render_comparison_card
    from skilleval.reports.inputs import load_report_inputs
    from skilleval.reports.skill_page import render_report

    project, workspace = session.project, outline.workspace
    if not workspace.benchmark.is_file():
        return Done(stale=True)
    show_improvement(session, outline, scheduler)
    inputs = load_report_inputs(workspace, session.version)
    write_file(project.card(outline.slug, session.version), render_card(inputs))
    write_file(project.report(outline.slug), render_report(inputs))
    watch = [workspace.comparison, workspace.calibration, workspace.ablation, workspace.improvement]
    watch += map(workspace.feedback, workspace.iterations())
    if workspace.trigger.is_file():
        watch.append(workspace.trigger)
    card, page = _improved_pages(session, outline)
    if inputs.improvement and workspace.improved.benchmark.is_file():
        write_file(card, render_comparison_card(inputs.improvement, session.version))
        improved = load_report_inputs(workspace.improved, session.version)
        write_file(page, render_report(replace(improved, improvement=inputs.improvement)))
        watch += [card, page, workspace.improved.benchmark]
    else:
        page.unlink(missing_ok=True)
    return Done(watch=watch)


def _rows(session: Session, outline: Outline) -> Iterator[Row]:
    from skilleval.reports.inputs import current_improvement

    problem, _ = session.problems.get(f"benchmark:{outline.slug}", (None, 0))
    row = read_optional(outline.workspace.benchmark, Row)
    row = row or Row(slug=outline.slug, name=outline.facts.name, status="incomplete", cause=problem)
    improvement = current_improvement(outline.workspace)
    yield replace(row, flags=row.flags + improvement.flags) if improvement else row
    if improvement and (improved := read_optional(outline.workspace.improved.benchmark, Row)):
        yield improved


def _leaderboard(session: Session, _: Scheduler) -> Done:
    from skilleval.analysis.ranking import rank
    from skilleval.reports.leaderboard import write_leaderboard

    rows = rank([row for outline in session.outlines for row in _rows(session, outline)])
    watch = write_leaderboard(session.project, rows, session.version)
    for outline in session.outlines:
        watch.append(outline.workspace.improvement)
        if outline.workspace.improvement.is_file():
            watch.append(outline.workspace.improved.benchmark)
    if not session.registry:
        return Done(
            watch, problem="no skill found: add a folder with a SKILL.md, or evals/skill-registry.json"
        )
    unmeasured = rows and all(row.status in ("no-evals", "dependency-gated") for row in rows)
    return Done(
        watch, problem="no skill could be measured" if unmeasured and not session.options.shard else None
    )
