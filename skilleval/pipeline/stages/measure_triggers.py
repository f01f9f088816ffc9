"""`trigger:<slug>`."""

from collections.abc import Sequence

from skilleval.analysis.trigger_report import TriggerReport
from skilleval.evaluation.trigger_test import measure_triggers, neighbours_for
from skilleval.execution.skill_menu import listing_of
from skilleval.pipeline.done import Done
from skilleval.pipeline.loaded_skill import LoadedSkill
from skilleval.pipeline.plan import Foresight
from skilleval.pipeline.stages.design_cases import awaits_cases
from skilleval.project.files import write_file
from skilleval.project.records import write_record
from skilleval.scheduling.dry_run import Item
from skilleval.scheduling.jobs import Estimate, Scheduler

_TYPICAL_DESIGNED_QUERIES = 10
TYPICAL_TRIGGER = Estimate(900, 30)


def buy_triggers(loaded: LoadedSkill, scheduler: Scheduler) -> TriggerReport | None:
    session, slug, queries = loaded.session, loaded.indexed.slug, loaded.suite.trigger_queries
    if not queries:
        return None
    report = measure_triggers(
        listing_of(slug, loaded.skill),
        neighbours_for(loaded.suite, session.neighbours.get(slug, ())),
        queries,
        loaded.models,
        session.settings.trigger_repeats,
        loaded.harness(scheduler),
    )
    return None if loaded.gated and not report.complete else report


def foresee_triggers(loaded: LoadedSkill, _: Sequence[Item]) -> Foresight:
    count = _TYPICAL_DESIGNED_QUERIES * loaded.session.settings.trigger_repeats * awaits_cases(loaded)
    return Foresight([Item("trigger", model, TYPICAL_TRIGGER) for model in loaded.models] * count)


def write_triggers(loaded: LoadedSkill, scheduler: Scheduler) -> Done:
    from skilleval.reports.activation_matrix import activation_matrix

    workspace = loaded.indexed.workspace
    result, matrix = workspace.trigger, workspace.folder / "activation-matrix.md"
    if not (report := buy_triggers(loaded, scheduler)):
        result.unlink(missing_ok=True)
        matrix.unlink(missing_ok=True)
        return Done(watch=[result])
    write_record(result, report)
    write_file(matrix, activation_matrix(report))
    problem = None if report.complete else f"{report.errors} trigger runs failed; build again to retry them"
    return Done(watch=[result, matrix], problem=problem)
