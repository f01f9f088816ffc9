"""The one test that decides: the last candidate against the original, on runs that chose nothing."""

from collections.abc import Sequence

from skilleval.analysis.benchmark import Contrast
from skilleval.analysis.contrast import contrast
from skilleval.analysis.improvement import Confirmation
from skilleval.analysis.regressions import CONFIRMING_REPEATS, find_regressions
from skilleval.analysis.runs import OLD_SKILL, WITH_SKILL, RunResult
from skilleval.evolution.layers import Layer
from skilleval.evolution.refusals import is_cut
from skilleval.skills.skill import Skill

_ONE_SIDED_95 = 0.10


def unused_repeats(attempt: int, highest_used: int) -> tuple[int, ...]:
    """Far above those of any evaluation, and new for each attempt."""
    first = (highest_used // 1000 + 1) * 1000 + (attempt - 1) * CONFIRMING_REPEATS + 1
    return tuple(range(first, first + CONFIRMING_REPEATS))


def confirm(
    layer: Layer, original: Skill, candidate: Skill, numbers: tuple[int, ...], margin: float
) -> Confirmation:
    """The held-out cases decide whether it is better. Any case can show that it does harm."""
    runs = layer.compare(candidate, original, "held_out", numbers)
    held_out = layer.trial.difference(runs)
    bound = None
    if is_cut(original, candidate):
        bound = layer.trial.difference(runs, level=_ONE_SIDED_95).interval[0]
    gain = held_out.evidence == "helps"
    obstacle = None if gain else _shortfall(held_out, bound, margin)
    train = None
    if not obstacle:
        train_runs = layer.compare(candidate, original, "train", numbers)
        runs, train = runs + train_runs, layer.trial.difference(train_runs)
    if not (obstacle or gain):
        obstacle = _why_no_saving(runs, layer)
    regressions = tuple(map(str, find_regressions(runs, WITH_SKILL, OLD_SKILL)))
    obstacle = _harm(runs, regressions) or obstacle
    return Confirmation(
        layer=layer.name,
        result="refused" if obstacle else "gain" if gain else "saving",
        reason=obstacle or _grounds(held_out, None if gain else bound, margin),
        repeats=numbers,
        held_out=held_out,
        train=train,
        lower_bound=bound,
        regressions=regressions,
    )


def _figures(found: Contrast) -> str:
    return f"{found.delta:+.2f} (95% interval {found.interval[0]:+.2f} to {found.interval[1]:+.2f})"


def _grounds(held_out: Contrast, bound: float | None, margin: float) -> str:
    if bound is None:
        return f"the held-out gain is {_figures(held_out)}, with no regression"
    return (
        f"it is at least a fifth shorter and helps, with no regression, and the held-out difference of "
        f"{held_out.delta:+.2f} has a one-sided 95% bound of {bound:+.2f}, above {-margin:+.2f}"
    )


def _shortfall(held_out: Contrast, bound: float | None, margin: float) -> str | None:
    if bound is None:
        return f"the held-out difference, {_figures(held_out)}, does not lie above 0"
    if bound <= -margin:
        cure = "; more cases would narrow it" if held_out.delta > -margin / 2 else ""
        return (
            f"the held-out difference of {held_out.delta:+.2f} has a one-sided 95% bound of {bound:+.2f}, "
            f"so a loss of {margin:.2f} is not ruled out{cure}"
        )
    return None


def _why_no_saving(runs: Sequence[RunResult], layer: Layer) -> str | None:
    if _tokens(runs, WITH_SKILL) > _tokens(runs, OLD_SKILL):
        return "the text is shorter, but its runs use more tokens"
    if not layer.beats_baseline(runs):
        return "the shorter skill does not help, compared with no skill at all"
    return None


def _tokens(runs: Sequence[RunResult], arm: str) -> int:
    return sum((run.input_tokens or 0) + (run.output_tokens or 0) for run in runs if run.arm == arm)


def _harm(runs: Sequence[RunResult], regressions: Sequence[str]) -> str | None:
    for model in sorted({run.model for run in runs}):
        found = contrast([run for run in runs if run.model == model], WITH_SKILL, OLD_SKILL)
        if found and found.evidence == "hurts":
            return f"it harms {model}, by {_figures(found)}"
    return f"regression: {regressions[0]}" if regressions else None
