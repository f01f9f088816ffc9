"""`card:<slug>` and `leaderboard`."""

from collections.abc import Iterator
from functools import partial

from skilleval.analysis.benchmark import Benchmark, Row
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
        needs = [outline.workspace.benchmark, outline.workspace.preflight]
        yield Rule("card", outline, partial(_card, session, outline), targets, needs, config=config)
    yield Rule(
        "leaderboard",
        None,
        partial(_leaderboard, session),
        targets=[project.leaderboard / "index.html", project.leaderboard / "leaderboard.json"],
        needs=[outline.workspace.benchmark for outline in session.outlines],
        after=["card"],
        config=config,
    )


def _is_improved(outline: Outline) -> bool:
    """Whether there is an improved variant of the skill as it is now."""
    from skilleval.analysis.improvement import Improvement

    workspace = outline.workspace
    improvement = read_optional(workspace.improvement, Improvement)
    if not (improvement and workspace.improved.benchmark.is_file()):
        return False
    benchmark = read_optional(workspace.benchmark, Benchmark)
    return bool(benchmark and benchmark.provenance.skill_fingerprint == improvement.skill_fingerprint)


def _card(session: Session, outline: Outline, _: Scheduler) -> Done:
    from skilleval.reports.card import render_card
    from skilleval.reports.inputs import load_report_inputs
    from skilleval.reports.skill_page import render_report

    project, workspace = session.project, outline.workspace
    if not workspace.benchmark.is_file():
        return Done(stale=True)
    inputs = load_report_inputs(workspace, session.version)
    write_file(project.card(outline.slug, session.version), render_card(inputs))
    write_file(project.report(outline.slug), render_report(inputs))
    watch = [workspace.comparison, workspace.calibration, workspace.ablation, workspace.improvement]
    watch += map(workspace.feedback, workspace.iterations())
    if workspace.trigger.is_file():
        watch.append(workspace.trigger)
    if _is_improved(outline):
        page = project.report(outline.slug, improved=True)
        write_file(page, render_report(load_report_inputs(workspace.improved, session.version)))
        watch += [page, workspace.improved.benchmark]
    return Done(watch=watch)


def _rows(session: Session, outline: Outline) -> Iterator[Row]:
    problem, _ = session.problems.get(f"benchmark:{outline.slug}", (None, 0))
    row = read_optional(outline.workspace.benchmark, Row)
    yield row or Row(slug=outline.slug, name=outline.facts.name, status="incomplete", cause=problem)
    if _is_improved(outline) and (improved := read_optional(outline.workspace.improved.benchmark, Row)):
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
