"""The one test that decides: the last candidate against the original, on runs that chose nothing."""

from collections.abc import Sequence
from functools import cache

from msgspec import Struct

from skilleval.analysis.benchmark import Contrast
from skilleval.analysis.contrast import contrast
from skilleval.analysis.frames import Pairing
from skilleval.analysis.improvement import Confirmation
from skilleval.analysis.regressions import CONFIRMING_REPEATS, find_regressions
from skilleval.analysis.runs import OLD_SKILL, WITH_SKILL, RunResult
from skilleval.analysis.statistics import varies
from skilleval.improve.refusals import is_cut
from skilleval.improve.skill_parts import Layer
from skilleval.skills.skill import Skill

_ONE_SIDED_95 = 0.10


def unused_repeats(attempt: int, highest_used: int) -> tuple[int, ...]:
    """Far above those of any evaluation, and new for each attempt."""
    first = (highest_used // 1000 + 1) * 1000 + (attempt - 1) * CONFIRMING_REPEATS + 1
    return tuple(range(first, first + CONFIRMING_REPEATS))


class _Reading(Struct, frozen=True):
    """What some of the cases say of the candidate."""

    where: str
    difference: Contrast
    is_gain: bool
    bound: float | None
    """One-sided, and only for a cut."""

    def passes(self, margin: float) -> bool:
        return self.is_gain or (self.bound is not None and self.bound > -margin)


def confirm(
    layer: Layer, original: Skill, candidate: Skill, numbers: tuple[int, ...], margin: float
) -> Confirmation:
    """The held-out cases decide whether it is better. Any case can show that it does harm."""
    runs, cut = layer.compare(candidate, original, "held_out", numbers), is_cut(original, candidate)
    train_runs = cache(lambda: layer.compare(candidate, original, "train", numbers))

    def read(where: str, among: Sequence[RunResult], may_be_gain: bool) -> _Reading:
        found = layer.trial.difference(among)
        bound = layer.trial.difference(among, level=_ONE_SIDED_95).interval[0] if cut else None
        return _Reading(where, found, may_be_gain and found.evidence == "helps", bound)

    reading = held_out = read("on the held-out cases", runs, may_be_gain=True)
    # Copies are no samples, and a few held-out cases alone could then confirm next to nothing.
    moves = _moves_of_copies(runs)
    if not held_out.is_gain and moves is not None and "fell" not in moves and (cut or moves == {"rose"}):
        where = "on all cases, since repeats are copies and the held-out cases agree,"
        pooled = read(where, runs + train_runs(), may_be_gain=moves == {"rose"})
        reading = pooled if pooled.passes(margin) else held_out
    obstacle, train = None, None
    if reading.passes(margin):
        runs, train = runs + train_runs(), layer.trial.difference(train_runs())
        obstacle = None if reading.is_gain else _why_no_saving(runs, layer)
    else:
        obstacle = _shortfall(reading, margin)
    regressions = tuple(map(str, find_regressions(runs, WITH_SKILL, OLD_SKILL)))
    obstacle = _harm(runs, regressions) or obstacle
    return Confirmation(
        layer=layer.name,
        result="refused" if obstacle else "gain" if reading.is_gain else "saving",
        reason=obstacle or _grounds(reading, margin),
        repeats=numbers,
        held_out=held_out.difference,
        train=train,
        lower_bound=reading.bound,
        regressions=regressions,
    )


def _moves_of_copies(runs: Sequence[RunResult]) -> set[str] | None:
    """How the cases moved, but for those at full marks in both arms. None if any repeats differ."""
    pairing, moves = Pairing(runs, WITH_SKILL, OLD_SKILL), set[str]()
    for new, old in map(pairing.samples, pairing.weights):
        if varies(new, old):
            return None
        for after, before in zip(new.means.round(6), old.means.round(6), strict=True):
            if min(after, before) < 1:
                moves.add("rose" if after > before else "fell" if after < before else "stayed")
    return moves


def _figures(found: Contrast) -> str:
    return f"{found.delta:+.2f} (95% interval {found.interval[0]:+.2f} to {found.interval[1]:+.2f})"


def _grounds(reading: _Reading, margin: float) -> str:
    if reading.is_gain:
        return f"{reading.where} the gain is {_figures(reading.difference)}, with no regression"
    return (
        f"it is at least a fifth shorter and helps, with no regression, and {reading.where} the difference "
        f"of {reading.difference.delta:+.2f} has a one-sided 95% bound of {reading.bound:+.2f}, "
        f"above {-margin:+.2f}"
    )


def _shortfall(reading: _Reading, margin: float) -> str:
    found, cure = reading.difference, "; more cases would narrow it"
    if reading.bound is None:
        return f"the held-out difference, {_figures(found)}, does not lie above 0{cure * (found.delta > 0)}"
    return (
        f"the held-out difference of {found.delta:+.2f} has a one-sided 95% bound of {reading.bound:+.2f}, "
        f"so a loss of {margin:.2f} is not ruled out{cure * (found.delta > -margin / 2)}"
    )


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
