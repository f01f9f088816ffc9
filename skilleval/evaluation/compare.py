"""`compare.json`: blind pairwise judging. Both orders are shown, since judges favour a position."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from skilleval.analysis.benchmark import Evidence, Interval
from skilleval.analysis.numbers import counted, tidy
from skilleval.analysis.proportions import exact_interval
from skilleval.analysis.runs import OLD_SKILL, WITH_SKILL, RunResult
from skilleval.analysis.status import unavailable_models
from skilleval.evaluation.evaluate import evaluate
from skilleval.evaluation.harness import Arm, GradedRun, Harness
from skilleval.execution.run_job import executor_for
from skilleval.grading.judge_request import fitted_transcript, room_of, with_pictures
from skilleval.grading.transcript import Transcript
from skilleval.grading.verdicts import Attempt
from skilleval.models.asking import submit_ask
from skilleval.models.chat import Part
from skilleval.project.model_settings import ModelSettings
from skilleval.project.records import FORMAT
from skilleval.project.templates import render_prompt
from skilleval.scheduling.jobs import Failure, Outcome, Scheduler, result_of
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Case

_MOST_TOKENS_OF_A_RUN = 40_000
_FEWEST_DECIDING_PAIRS = 6
"""With fewer, even a clean sweep has an interval that holds one half."""


class Pair(Struct, frozen=True):
    case: str
    model: str
    repeat: int
    outcome: Literal["win", "tie", "loss"]
    """For the skill."""
    flipped: bool = False
    """Whether the judge's choice changed with the order, which counts as a tie."""
    reason: str = ""


class Comparison(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    other: str
    """The arm compared against: `old_skill` or `without_skill`."""
    judge_model: str
    skill_fingerprint: str = ""
    wins: int = 0
    ties: int = 0
    losses: int = 0
    flips: int = 0
    """Of the ties."""
    distinct_pairs: int = 0
    """What the interval rests on."""
    win_rate: float | None = None
    """A tie counts half, so 0.5 is no preference."""
    interval: Interval = (0.0, 1.0)
    evidence: Evidence = "inconclusive"
    errors: int = 0
    """Pairs with no result, which are left out."""
    failure: Failure | None = None
    """The first of them."""
    summary: str = ""
    pairs: tuple[Pair, ...] = ()


class Preference(Struct, frozen=True):
    winner: str
    reason: str = ""

    def __post_init__(self) -> None:
        if self.choice not in ("a", "b", "tie"):
            raise ValueError('"winner" must be "A", "B" or "tie"')

    @property
    def choice(self) -> str:
        """Judges also write "Run A" and "TIE"."""
        return re.sub(r"^(?:run|output|response)|\W", "", self.winner.strip().lower())


def compare(
    skill: Skill,
    other: Arm,
    cases: Sequence[Case],
    models: Sequence[ModelSettings],
    repeats: int,
    judge: ModelSettings,
    harness: Harness,
) -> Comparison:
    """The skill's runs against those of `other` with the same case, model and repeat."""
    bare = [replace(case, assertions=()) for case in cases]
    runs = evaluate(skill, bare, [Arm(WITH_SKILL, skill), other], models, repeats, harness)
    skipped = unavailable_models([run.result for run in runs])
    runs = [run for run in runs if run.result.model not in skipped] or runs
    tools = {model.name: executor_for(model).tools(model, harness.environment) for model in models}
    ask = partial(_judge_pairs, skill, runs, cases, tools, other.name, harness.scheduler)
    comparison = ask(judge)
    kind = comparison.failure.kind if comparison.failure else None
    if kind in ("unavailable", "missing") and harness.fallback_judge:
        # Offline, the stand-in's stored choices serve if they are all there.
        stand_in = ask(harness.fallback_judge)
        comparison = stand_in if kind == "unavailable" or not stand_in.failure else comparison
    return replace(comparison, skill_fingerprint=skill.fingerprint, summary=_summary(comparison))


def _judge_pairs(
    skill: Skill,
    runs: Sequence[GradedRun],
    cases: Sequence[Case],
    tools: Mapping[str, tuple[str, ...]],
    other: str,
    scheduler: Scheduler,
    judge: ModelSettings,
) -> Comparison:
    by_id = {case.id: case for case in cases}
    rivals = {_place(run.result): run for run in runs if run.result.arm == other}
    failures, asked, distinct = [], [], set()
    for ours in (run for run in runs if run.result.arm == WITH_SKILL):
        theirs = rivals[_place(ours.result)]
        if (first := ours.record) and (second := theirs.record):
            attempt = partial(
                Attempt, by_id[ours.result.case], tools=tools[ours.result.model], snapshot=skill
            )
            futures = _submit(scheduler, judge, attempt(first), attempt(second))
            asked.append((ours.result, theirs.result, futures))
        elif failure := ours.result.error or theirs.result.error:
            failures.append(failure)
    pairs = []
    for result, rival, futures in asked:
        if isinstance(pair := _decide(result, futures), Failure):
            failures.append(pair)
        else:
            pairs.append(pair)
            distinct.add((result.case, result.model, result.output_hash, rival.output_hash))
    comparison = Comparison(
        other=other, judge_model=judge.name, errors=len(failures), failure=next(iter(failures), None)
    )
    return _tally(comparison, pairs, len(distinct)) if pairs else comparison


def _place(run: RunResult) -> tuple[str, str, int]:
    return run.case, run.model, run.repeat


def _submit(
    scheduler: Scheduler, judge: ModelSettings, ours: Attempt, theirs: Attempt
) -> list[Future[Outcome]]:
    """With the skill's run first, then second. Equal outputs need no judge."""
    if ours.record.output_hash == theirs.record.output_hash:
        return []
    room = min(room_of(judge) // 2, _MOST_TOKENS_OF_A_RUN)
    shown = [fitted_transcript(attempt, judge, room) for attempt in (ours, theirs)]
    # Stored under the runs in full, so that sending a repeated text only once discards no paid choice.
    whole = [fitted_transcript(attempt, judge, room, verbatim=True) for attempt in (ours, theirs)]
    whole = shown if any(transcript.is_cut for transcript in whole) else whole
    ask = partial(submit_ask, scheduler, judge, system=render_prompt(__package__, "compare_system.md.j2"))
    return [
        ask(_request(*shown[::order]), Preference, stored_as=_request(*whole[::order])) for order in (1, -1)
    ]


def _request(first: Transcript, second: Transcript) -> str | tuple[Part, ...]:
    text = render_prompt(__package__, "compare_request.md.j2", first=first, second=second)
    return with_pictures(text, ("Run A, picture", first), ("Run B, picture", second))


def _decide(run: RunResult, futures: Sequence[Future[Outcome]]) -> Pair | Failure:
    if not futures:
        return Pair(*_place(run), "tie", reason="The outputs are the same.")
    first, second = (result_of(future, Preference) for future in futures)
    if isinstance(first, Failure):
        return first
    if isinstance(second, Failure):
        return second
    match first.choice, second.choice:
        case "a", "b":
            return Pair(*_place(run), "win", reason=first.reason)
        case "b", "a":
            return Pair(*_place(run), "loss", reason=first.reason)
        case "tie", "tie":
            return Pair(*_place(run), "tie", reason=first.reason)
    return Pair(*_place(run), "tie", flipped=True, reason="The judge's choice changed with the order.")


def _tally(comparison: Comparison, pairs: Sequence[Pair], distinct: int) -> Comparison:
    outcomes = Counter(pair.outcome for pair in pairs)
    win_rate = (outcomes["win"] + outcomes["tie"] / 2) / len(pairs)
    # Repeats with the same two outputs are one judgement, however often it is counted.
    low, high = exact_interval(win_rate * distinct, distinct)
    evidence: Evidence = "helps" if low > 0.5 else "hurts" if high < 0.5 else "inconclusive"
    return replace(
        comparison,
        wins=outcomes["win"],
        ties=outcomes["tie"],
        losses=outcomes["loss"],
        flips=sum(pair.flipped for pair in pairs),
        distinct_pairs=distinct,
        win_rate=tidy(win_rate),
        interval=(low, high),
        evidence=evidence,
        pairs=tuple(pairs),
    )


def _summary(comparison: Comparison) -> str:
    rival = "the old version" if comparison.other == OLD_SKILL else "the baseline"
    findings = {
        "helps": f"The judge prefers the skill to {rival}",
        "hurts": f"The judge prefers {rival} to the skill",
        "inconclusive": f"The judge shows no clear preference between the skill and {rival}",
    }
    is_too_few = comparison.evidence == "inconclusive" and (
        comparison.distinct_pairs < _FEWEST_DECIDING_PAIRS or abs((comparison.win_rate or 0) - 0.5) >= 0.25
    )
    if is_too_few:
        findings["inconclusive"] = f"There are too few pairs to tell the skill from {rival}"
    sentences = []
    if comparison.pairs:
        low, high = comparison.interval
        sentences.append(
            f"{findings[comparison.evidence]}: {counted(comparison.wins, 'win')}, "
            f"{counted(comparison.ties, 'tie')} and {counted(comparison.losses, 'loss', 'losses')} "
            f"(win rate {comparison.win_rate:.0%}, 95% interval {low:.0%} to {high:.0%})."
        )
    if comparison.distinct_pairs < len(comparison.pairs):
        distinct = counted(comparison.distinct_pairs, "distinct pair")
        sentences.append(f"Repeats with the same outputs count once, so the interval rests on {distinct}.")
    if is_too_few and comparison.pairs:
        sentences.append(f"A verdict takes at least {_FEWEST_DECIDING_PAIRS} distinct pairs; add cases.")
    if comparison.flips:
        sentences.append(f"In {comparison.flips} of the ties its choice changed with the order.")
    if any(pair.model == comparison.judge_model for pair in comparison.pairs):
        sentences.append("It judged its own outputs.")
    if comparison.failure:
        sentences.append(f"{counted(comparison.errors, 'pair')} had no result: {comparison.failure.message}")
    return " ".join(sentences) or "There was nothing to compare."
