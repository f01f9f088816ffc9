"""From a skill's iterations and their labels to its calibration.json."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.numbers import counted
from skilleval.analysis.runs import RunResult
from skilleval.analysis.status import why_broken
from skilleval.evaluation.calibrate import against_labels, verdicts_of, without_labels
from skilleval.evaluation.feedback import Label, Subjects, read_feedback
from skilleval.evaluation.harness import Harness
from skilleval.evaluation.judge_accuracy import JudgeAccuracy, measure_accuracy
from skilleval.evaluation.judge_controls import try_controls
from skilleval.evaluation.rejudging import rejudge
from skilleval.pipeline.done import Done
from skilleval.pipeline.iterations import SNAPSHOT
from skilleval.pipeline.loaded_skill import LoadedSkill
from skilleval.pipeline.plan import Foresight
from skilleval.pipeline.stages.measure import likely_judge
from skilleval.project.records import read_optional, write_record
from skilleval.project.terminal import say
from skilleval.scheduling.dry_run import Item, ListingScheduler
from skilleval.scheduling.jobs import Scheduler
from skilleval.skills.reader import read_skill


def foresee_calibration(loaded: LoadedSkill, _: Sequence[Item]) -> Foresight:
    """The judge's tests, which labels may make needless."""
    session, workspace, judge = loaded.session, loaded.indexed.workspace, likely_judge(loaded)
    if not (judge and any(each.judged for case in loaded.cases for each in case.assertions)):
        return Foresight()
    listing = ListingScheduler(session.dispatcher.store, session.why_unavailable)
    measure_accuracy(judge, listing)
    try_controls(judge, loaded.skill, loaded.cases, loaded.models[0], loaded.harness(listing))
    calls = [item for item in listing.missing if item.kind == "judge"]
    is_labelled = read_feedback([workspace.feedback(number) for number in workspace.iterations()]).labels
    return Foresight(possible=calls) if is_labelled else Foresight(calls)


def write_calibration(loaded: LoadedSkill, scheduler: Scheduler) -> Done:
    slug, workspace = loaded.indexed.slug, loaded.indexed.workspace
    feedback = [workspace.feedback(number) for number in workspace.iterations()]
    watch = [workspace.calibration, *feedback]
    benchmark = read_optional(workspace.benchmark, Benchmark)
    if benchmark is None:
        return Done(watch, stale=True)
    if not benchmark.judges_used:
        say(f"{slug}: no judge graded it, so there is nothing to calibrate.")
        return Done(watch)
    judge, labels = loaded.session.model(benchmark.judges_used[0]), read_feedback(feedback).labels
    harness = dataclasses.replace(loaded.harness(scheduler), judge=judge)
    earlier, rejudged = _labelled_runs(loaded, judge.name, labels, harness)
    if problem := why_broken(rejudged):
        return Done(watch, problem=f"labelled outputs of an earlier iteration: {problem}")
    calibration = against_labels(judge.name, labels, [*earlier, *rejudged])
    if calibration is None:
        model = next(model for model in loaded.models if model.name not in benchmark.models_skipped)
        controls = try_controls(judge, loaded.skill, loaded.cases, model, harness)
        calibration = without_labels(judge.name, measure_accuracy(judge, scheduler), *controls)
    else:
        # Enough labels say more than the test does, so it is then reported only if it is paid for.
        is_wanted = calibration.standing == "unchecked"
        accuracy = measure_accuracy(judge, scheduler if is_wanted else scheduler.stored_only())
        if isinstance(accuracy, JudgeAccuracy):
            summary = f"{calibration.summary} {accuracy.summary}"
            calibration = replace(calibration, judge_test=accuracy, summary=summary)
    if unused := len(labels) - calibration.labels:
        remark = f"Left out: {counted(unused, 'label')} with no verdict of this judge to match."
        calibration = replace(calibration, unused_labels=unused, summary=f"{calibration.summary} {remark}")
    write_record(workspace.calibration, calibration)
    say(f"{slug}: the judge's standing is {calibration.standing}. {calibration.summary}")
    return Done(watch, problem=calibration.failure.message if calibration.failure else None)


def _labelled_runs(
    loaded: LoadedSkill, judge: str, labels: Sequence[Label], harness: Harness
) -> tuple[list[RunResult], list[RunResult]]:
    """The labelled runs as they were graded, and with new verdicts where `judge` had given none."""
    workspace, outputs = loaded.indexed.workspace, {label.output_hash for label in labels}
    by_folder = {
        folder: [run for run in found.runs if run.output_hash in outputs]
        for folder in map(workspace.iteration, workspace.iterations() if labels else ())
        if (found := read_optional(folder / "benchmark.json", Benchmark))
    }
    graded = [run for runs in by_folder.values() for run in runs]
    subjects, ruled = Subjects(graded), verdicts_of(judge, graded)
    wanted = {(label.output_hash, label.assertion) for label in labels if subjects.of(label) not in ruled}
    rejudged = []
    for folder, runs in by_folder.items():
        if wanted and runs and (folder / SNAPSHOT / "SKILL.md").is_file():
            rejudged += rejudge(
                read_skill(folder / SNAPSHOT), runs, wanted, loaded.cases, loaded.models, harness
            )
    return graded, rejudged
