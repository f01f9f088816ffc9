"""`compare:<slug>`."""

from collections.abc import Sequence

from skilleval.analysis.runs import OLD_SKILL, WITHOUT_SKILL
from skilleval.evaluation.compare import Comparison, compare
from skilleval.evaluation.harness import Arm
from skilleval.pipeline.done import Done
from skilleval.pipeline.loaded_skill import LoadedSkill
from skilleval.pipeline.plan import Foresight
from skilleval.pipeline.stages.measure import TYPICAL_JUDGING, likely_judge
from skilleval.project.errors import UserError
from skilleval.project.records import write_record
from skilleval.project.terminal import say
from skilleval.scheduling.dry_run import Item
from skilleval.scheduling.jobs import Scheduler


def buy_comparison(loaded: LoadedSkill, scheduler: Scheduler) -> Comparison:
    harness = loaded.harness(scheduler)
    if not loaded.cases:
        raise UserError(loaded.preflight.invalid or "it has no cases to compare on")
    if not (harness.judge and harness.judging):
        raise UserError('comparing needs a judge: set "judge_model" in evals/models.json, and drop judge=0')
    if loaded.session.options.against and not loaded.old:
        raise UserError(f"there is no version of it at {loaded.session.options.against}; leave out against=")
    other = Arm(OLD_SKILL, loaded.old[0]) if loaded.old else Arm(WITHOUT_SKILL, None)
    return compare(loaded.skill, other, loaded.cases, loaded.models, loaded.looks[0], harness.judge, harness)


def foresee_comparison(loaded: LoadedSkill, listed: Sequence[Item]) -> Foresight:
    """Each pair that lacks a run will be judged in both orders."""
    runs = sum(item.kind == "run" for item in listed)
    pairs = min(runs, len(loaded.cases) * len(loaded.models) * loaded.looks[0])
    judge = likely_judge(loaded)
    return Foresight([Item("ask", judge, TYPICAL_JUDGING)] * 2 * pairs if judge else [])


def write_comparison(loaded: LoadedSkill, scheduler: Scheduler) -> Done:
    indexed, comparison = loaded.indexed, buy_comparison(loaded, scheduler)
    write_record(indexed.workspace.comparison, comparison)
    say(f"{indexed.slug}: {comparison.summary}")
    problem = comparison.failure.message if comparison.failure else None
    return Done(watch=[indexed.workspace.comparison], problem=problem)
