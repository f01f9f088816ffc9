"""From the judged skills' benchmarks to the gate's files, messages and exit code."""

from collections.abc import Sequence

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.trigger_report import TriggerReport
from skilleval.evaluation.gate import Edit, SkillGate, gate_report, judge_skill, removed_assertions
from skilleval.evaluation.regression_check import (
    OldVersion,
    companions_of,
    confirm_edit,
    confirm_harm,
    runs_differ,
)
from skilleval.pipeline.done import Done
from skilleval.pipeline.loaded_skill import LoadedSkill
from skilleval.pipeline.session import Session
from skilleval.project.errors import ExitCode
from skilleval.project.files import write_file
from skilleval.project.records import read_optional, write_record
from skilleval.project.terminal import say
from skilleval.reports.ci_outputs import gate_junit, gate_markdown
from skilleval.scheduling.jobs import Scheduler

_MOST_DETAILS = 5


def run_gate(session: Session, scheduler: Scheduler) -> Done:
    judged = session.skills_to_gate
    report_file = session.project.workspaces / "gate.json"
    # If this run dies, the last one's verdict must not be taken for it.
    for ending in (".json", ".xml", ".md"):
        report_file.with_suffix(ending).unlink(missing_ok=True)
    skills = [_judge(session.load(indexed.slug), scheduler) for indexed in judged]
    slugs = {indexed.slug for indexed in judged}
    unchanged = [each.slug for each in session.skills if session.options.against and each.slug not in slugs]
    report = gate_report(skills, session.options.against, unchanged)
    write_record(report_file, report)
    write_file(report_file.with_suffix(".xml"), gate_junit(report))
    write_file(report_file.with_suffix(".md"), gate_markdown(report))
    for skill in skills:
        _print(skill)
    if report.outcome == "passed":
        say(report.summary)
        return Done()
    code = ExitCode.FAILED if report.outcome == "failed" else ExitCode.INCOMPLETE
    return Done(problem=f"{report.summary} See {report_file.with_suffix('.md')}.", exit_code=code)


def _judge(loaded: LoadedSkill, scheduler: Scheduler) -> SkillGate:
    session, slug, workspace = loaded.session, loaded.indexed.slug, loaded.indexed.workspace
    problem, _ = session.problems.get(f"benchmark:{slug}", ("it has no benchmark", 0))
    benchmark = read_optional(workspace.benchmark, Benchmark)
    if session.options.cases and not loaded.cases:
        problem, benchmark = "cases= names none of its cases", None
    edit = _examine_edit(loaded, benchmark, scheduler) if benchmark and session.options.against else None
    return judge_skill(
        benchmark or Benchmark(slug=slug, status="incomplete", cause=problem),
        loaded.preflight,
        read_optional(workspace.trigger, TriggerReport),
        session.settings.gate,
        edit,
    )


def _examine_edit(loaded: LoadedSkill, benchmark: Benchmark, scheduler: Scheduler) -> Edit:
    old_skill, old_suite = loaded.old or (None, None)
    removed = removed_assertions(old_suite.cases, loaded.suite.cases) if old_suite else ()
    # Where the environment blocks some assertions, an edit can still break the others.
    if benchmark.status not in ("complete", "environment-limited") or not benchmark.models:
        return Edit(removed_assertions=removed)
    models = [model for model in loaded.models if model.name in benchmark.models]
    skill, cases, harness = loaded.skill, loaded.cases, loaded.harness(scheduler)
    repeats = [result.repeats for result in benchmark.models.values()]
    edit = baseline = None
    old = OldVersion(old_skill, companions_of(old_suite.cases)) if old_skill and old_suite else None
    if old and runs_differ(skill, old, cases, models, loaded.environment):
        edit = confirm_edit(skill, old, cases, models, min(repeats), harness)
    if benchmark.status == "complete" and benchmark.evidence == "hurts":
        baseline = confirm_harm(skill, cases, models, max(repeats), harness)
    companions = old.changed_companions(cases) if old else ()
    could_run = {case.id for case in old_suite.cases} if old_suite else set()
    broken = tuple(case.id for case in loaded.suite.skipped if case.id in could_run)
    return Edit(edit, baseline, removed, bool(old and not edit), not old, companions, broken)


def _print(skill: SkillGate) -> None:
    slug = skill.row.slug
    for check in (check for check in skill.checks if check.outcome != "passed"):
        say(f"{slug}: {check.name} {check.outcome}. {check.message}")
        _print_details(check.details)
    if skill.removed_assertions:
        say(f"{slug}: assertions were removed or changed.")
        _print_details(skill.removed_assertions)
    for note in skill.notes:
        say(f"{slug}: {note}")


def _print_details(details: Sequence[str]) -> None:
    for detail in details[:_MOST_DETAILS]:
        say(f"  {detail}")
    if len(details) > _MOST_DETAILS:
        say(f"  and {len(details) - _MOST_DETAILS} more")
