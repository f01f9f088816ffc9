"""What a reader should know before relying on the numbers."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean, median

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.hindrances import all_hindrances, describe
from skilleval.analysis.numbers import counted, listed, sentence
from skilleval.analysis.runs import WITH_SKILL, WITHOUT_SKILL, RunResult, total_tokens
from skilleval.analysis.score import SHORTEST_SECONDS
from skilleval.analysis.status import cures

CEILING = 0.9
OUTLIER_RATIO = 3
_REFERENCE = re.compile(r"(?!(?:.*/)?(?:readme|licen[sc]e|changelog|history|notice))\S.*\.md", re.IGNORECASE)


def write_notes(benchmark: Benchmark, skill_files: Sequence[str]) -> tuple[str, ...]:
    runs = [run for run in benchmark.runs if run.model not in benchmark.models_skipped and not run.error]
    flagged = ("", *benchmark.flags)
    return (
        *_about_scope(benchmark),
        *_about_models(benchmark),
        *_about_judges(benchmark),
        *_about_assertions(benchmark, runs),
        *_about_steps(runs),
        # Past a tenth of an arm's runs, these are warnings.
        *(describe(each, benchmark) for each in all_hindrances(benchmark) if each.flag not in flagged),
        *_about_loading(runs, skill_files),
        *_about_outliers(runs),
    )


def at_ceiling(benchmark: Benchmark) -> list[str]:
    """The models that pass nearly everything without the skill."""
    return [model for model, result in benchmark.models.items() if result.without_skill > CEILING]


def self_judged_models(benchmark: Benchmark) -> list[str]:
    return sorted({run.model for run in benchmark.runs if run.model == run.judge_model})


def _about_scope(benchmark: Benchmark) -> Iterator[str]:
    provenance = benchmark.provenance
    if provenance.imported:
        yield "Another tool made and graded these runs. skilleval cannot tell whether its arms were fair."
    if provenance.baseline_is_old_skill:
        yield "The baseline is an earlier version of the skill, so the delta and score are those of the edit."
    if provenance.designed_by:
        yield f"The cases are model-designed, by {provenance.designed_by}. Read them before relying on them."
    if skipped := provenance.skipped_cases:
        yield (
            f"{counted(len(skipped), 'case')} could not be run ({listed([case.id for case in skipped])}). "
            f"Case {skipped[0].id}: {sentence(skipped[0].reason)}"
        )
    if provenance.no_sandbox:
        yield "There was no sandbox, so bash and command checks were off in both arms. Install bubblewrap."
    if provenance.sequential and benchmark.models:
        yield "Repeats were added while the verdict was open, and the intervals allow for that."
    if benchmark.parts and benchmark.token_ratio is None and benchmark.time_ratio is None:
        yield "Neither tokens nor time were recorded, so efficiency gets at most one of its two points."


def _about_models(benchmark: Benchmark) -> Iterator[str]:
    for model, reason in benchmark.models_skipped.items():
        yield f"{model} was skipped: {sentence(reason)}"
    if small := [model for model in benchmark.models if model.startswith("local/")]:
        yield (
            f"A result on a small local model ({listed(small)}) speaks for that model only. "
            "A larger one may not need the skill, or may follow it better."
        )
    if ceiling := at_ceiling(benchmark):
        yield (
            f"The baseline is at the ceiling on {listed(ceiling)}: over {CEILING:.0%} of assertions pass "
            "without the skill. Either the cases are too easy, or the model has outgrown the skill."
        )
    helped = [model for model, result in benchmark.models.items() if result.evidence == "helps"]
    if len(helped) == 1 < len(benchmark.models):
        yield f"The skill's value was shown on one model only, {helped[0]}."


def _about_judges(benchmark: Benchmark) -> Iterator[str]:
    if models := self_judged_models(benchmark):
        yield (
            f"{listed(models)} judged its own outputs, and models tend to favour their own. "
            "Name a judge_model of another family."
        )
    if any(judge.startswith("local/") for judge in benchmark.judges_used):
        yield "A small local model is an unreliable judge. Run doit calibrate to measure it."


def _about_assertions(benchmark: Benchmark, runs: Sequence[RunResult]) -> Iterator[str]:
    verdicts = [verdict for run in runs for verdict in run.expectations]
    if ungraded := [verdict for verdict in verdicts if verdict.state == "ungraded"]:
        yield (
            f"{len(ungraded)} of {len(verdicts)} verdicts are ungraded and count neither way. "
            f"The first: {sentence(ungraded[0].evidence)}"
        )
    if benchmark.status != "environment-limited" and (cure := cures(runs)):
        yield f"Assertions that the environment made impossible are left out of both arms. {cure}"
    if naming := sum(not each.in_delta for each in benchmark.assertions):
        yield (
            f"Left out of the pass rates and the delta: {counted(naming, 'assertion')} that only a run "
            "with the skill could pass."
        )


def _about_steps(runs: Sequence[RunResult]) -> Iterator[str]:
    skilled, plain = ([run for run in runs if run.arm == arm] for arm in (WITH_SKILL, WITHOUT_SKILL))
    if not (skilled and plain):
        return
    for field, what in (("failed_calls", "failed"), ("repeated_calls", "repeated an earlier call")):
        # Calls that an obstacle in the environment brought about are not the skill's waste.
        with_skill, without = (
            fmean(0 if run.obstacles else getattr(run, field) for run in arm) for arm in (skilled, plain)
        )
        if with_skill >= without + 0.5:
            yield (
                f"Wasted steps: {with_skill:.1f} tool calls a run {what} with the skill, and {without:.1f} "
                "without. The transcripts show which instruction leads there."
            )


def _about_loading(runs: Sequence[RunResult], skill_files: Sequence[str]) -> Iterator[str]:
    skilled = [run for run in runs if run.arm == WITH_SKILL]
    if unloaded := sum(run.skill_loaded is False for run in skilled):
        yield (
            f"The agent never loaded the skill in {unloaded} of the {len(skilled)} runs that had it. "
            "They count all the same; the description decides whether it loads."
        )
    opened = {path for run in skilled for path in run.opened}
    unread = [path for path in skill_files if _REFERENCE.fullmatch(path) and path not in opened]
    if skilled and unread:
        yield (
            f"No run opened {listed(unread)}, so this result says nothing about that text. "
            "Say in SKILL.md when to read it, add a case that needs it, or remove it."
        )


def _about_outliers(runs: Sequence[RunResult]) -> Iterator[str]:
    measures = (
        ("Time", "s", SHORTEST_SECONDS, [(run, run.seconds) for run in runs]),
        ("Token", "tokens", 1, [(run, total_tokens(run)) for run in runs]),
    )
    for name, unit, floor, values in measures:
        groups = defaultdict(list)
        for run, value in values:
            if value is not None:
                groups[run.model, run.arm].append((value, run))
        usual = {key: median(value for value, _ in group) for key, group in groups.items()}
        outliers = [
            (value, run)
            for key, group in groups.items()
            for value, run in group
            if value > OUTLIER_RATIO * max(usual[key], floor)
        ]
        if outliers:
            value, run = max(outliers, key=lambda outlier: outlier[0])
            yield (
                f"{name} outliers: {counted(len(outliers), 'run')} took over {OUTLIER_RATIO} times the "
                f"arm's median. The largest is case {run.case}, {run.arm}, run {run.repeat} on {run.model}: "
                f"{value:,.0f} {unit} against {usual[run.model, run.arm]:,.0f}."
            )
