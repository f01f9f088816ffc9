"""Having today's judge rule on labelled outputs of an earlier version, so that labels outlive a judge."""

from collections.abc import Sequence, Set

from msgspec.structs import replace

from skilleval.analysis.runs import RunResult
from skilleval.evaluation.arms import paired_arms
from skilleval.evaluation.harness import Harness
from skilleval.evaluation.run_grading import RunGrading
from skilleval.execution.records import RunRecord
from skilleval.execution.run_job import run_job
from skilleval.grading.verdicts import Attempt
from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.jobs import result_of
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Case


def rejudge(
    snapshot: Skill,
    runs: Sequence[RunResult],
    wanted: Set[tuple[str, str]],
    cases: Sequence[Case],
    models: Sequence[ModelSettings],
    harness: Harness,
) -> list[RunResult]:
    """New verdicts on the `wanted` (output hash, assertion) pairs among `snapshot`'s runs.

    No run is bought: one that is no longer stored, or whose case has changed, is left out.
    """
    arms = {arm.name: arm.skill for arm in paired_arms(snapshot, placebo=True)}
    case_by_id, model_by_name = {case.id: case for case in cases}, {model.name: model for model in models}
    stored, gradings = harness.scheduler.stored_only(), []
    for run in runs:
        case, model = case_by_id.get(run.case), model_by_name.get(run.model)
        if not (case and model and run.arm in arms):
            continue
        if asked := tuple(a for a in case.assertions if a.judged and (run.output_hash, a.text) in wanted):
            job = run_job(model, case, arms[run.arm], run.repeat, harness.environment)
            record = result_of(stored.submit(job)[0], RunRecord)
            if isinstance(record, RunRecord) and record.output_hash == run.output_hash:
                case = replace(case, assertions=asked)
                attempt = Attempt(case, record, harness.environment, job.spec.tools, snapshot)
                gradings.append((run, RunGrading(attempt, harness)))
    for _, grading in gradings:
        grading.show_the_skill_if_asked()
    return [grading.finish(run, set()) for run, grading in gradings]
