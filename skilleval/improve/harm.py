"""Looking for what a candidate breaks, with more runs only where those so far raise a doubt."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from skilleval.analysis.benchmark import Contrast
from skilleval.analysis.contrast import contrast
from skilleval.analysis.regressions import (
    CONFIRMING_REPEATS,
    Regression,
    compare_assertions,
    find_regressions,
)
from skilleval.analysis.runs import OLD_SKILL, WITH_SKILL, RunResult
from skilleval.improve.measurements import Measurements
from skilleval.skills.skill import Skill

_FURTHER_LOOKS = (3, 6, CONFIRMING_REPEATS)
# Twelve repeats cannot establish a fall of less than about 0.6, so a smaller one is not worth pursuing.
_SUSPICIOUS_FALL = 0.45


def figures(found: Contrast) -> str:
    return f"{found.delta:+.2f} (interval {found.interval[0]:+.2f} to {found.interval[1]:+.2f})"


def harmed_model(runs: Sequence[RunResult]) -> str | None:
    harmed = ((model, found) for model, found in _by_model(runs).items() if found.evidence == "hurts")
    return next((f"it harms {model}, by {figures(found)}" for model, found in harmed), None)


def signs_of_harm(runs: Sequence[RunResult]) -> str:
    """To end the reason why a step was not kept."""
    several = len({run.model for run in runs}) > 1
    signs = [harmed_model(runs) if several else None]
    signs += [f"it may be a regression that {each}" for each in _suspects(runs)[:1]]
    return "".join(f"; {sign}" for sign in signs if sign)


def steady_losses(
    measurements: Measurements, new: Skill, ids: Sequence[str], allowed: int
) -> list[Regression]:
    """What passed twice with the original and failed twice with the candidate, if more than `allowed` did."""
    original = measurements.layer.trial.original
    if len(fallen := _suspects(measurements.pair(new, original, ids, [1]))) <= allowed:
        return []
    losses: list[Regression] = []
    for case in dict.fromkeys(each.case for each in fallen):
        if measurements.allowed < 2:
            return fallen
        losses += _suspects(measurements.pair(new, original, [case], [1, 2]))
        if len(losses) > allowed:
            return losses
    return []


@dataclass
class HarmCheck:
    """Its findings are read from `regressions`, after `obstacle`."""

    measurements: Measurements
    candidate: Skill
    original: Skill
    numbers: Sequence[int]
    """The repeat numbers that chose nothing."""
    allowed: int
    runs: list[RunResult]
    """Those of the confirmation so far."""
    regressions: list[Regression] = field(default_factory=list)

    def obstacle(self) -> str | None:
        """Why the candidate cannot be accepted, if so."""
        return self._harm_to_a_model() or self._regression()

    def _harm_to_a_model(self) -> str | None:
        cases = list(dict.fromkeys(run.case for run in self.runs))
        while len(found := _by_model(self.runs)) > 1 and min(each.delta for each in found.values()) < 0:
            if harm := harmed_model(self.runs):
                return harm
            if min(map(self._repeats, cases)) >= CONFIRMING_REPEATS:
                break
            if not self._look_again(cases):
                return "too few runs were left to rule out harm to one of the models"
        return harmed_model(self.runs)

    def _regression(self) -> str | None:
        # The steps' own runs may raise a doubt, and only fresh ones settle it.
        cases = list(dict.fromkeys(run.case for run in self.runs))
        earlier = self.measurements.pair(self.candidate, self.original, cases, self.measurements.step_numbers)
        while True:
            self.regressions = find_regressions(self.runs, WITH_SKILL, OLD_SKILL)
            if len(self.regressions) > self.allowed:
                return f"regression: {self.regressions[0]}"
            settled = {(each.model, each.case, each.text) for each in self.regressions}
            doubts = [
                each
                for each in _suspects(_merged(earlier, self.runs))
                if self._repeats(each.case) < CONFIRMING_REPEATS
                and (each.model, each.case, each.text) not in settled
            ]
            if len(self.regressions) + len(doubts) <= self.allowed:
                self.regressions += doubts
                return None
            if not self._look_again([doubts[0].case]):
                return f"too few runs were left to rule out a regression: {doubts[0]}"

    def _repeats(self, case: str) -> int:
        return len({run.repeat for run in self.runs if run.case == case and run.repeat in self.numbers})

    def _look_again(self, cases: Sequence[str]) -> bool:
        fewest = min(map(self._repeats, cases))
        numbers = self.numbers[: next(count for count in _FURTHER_LOOKS if count > fewest)]
        if 2 * self.measurements.lacking(self.candidate, cases, numbers) > self.measurements.allowed:
            return False
        kept = [run for run in self.runs if run.case not in cases or run.repeat in self.numbers]
        self.runs = _merged(kept, self.measurements.pair(self.candidate, self.original, cases, numbers))
        return True


def _merged(*lists: Sequence[RunResult]) -> list[RunResult]:
    return list({(run.arm, run.model, run.case, run.repeat): run for runs in lists for run in runs}.values())


def _by_model(runs: Sequence[RunResult]) -> dict[str, Contrast]:
    models = sorted({run.model for run in runs})
    found = {
        name: contrast([run for run in runs if run.model == name], WITH_SKILL, OLD_SKILL) for name in models
    }
    return {name: each for name, each in found.items() if each}


def _suspects(runs: Sequence[RunResult]) -> list[Regression]:
    """The clearest first. Of two runs or more, one that differs is no cause for doubt."""

    def has_fallen(found: Regression) -> bool:
        (was, of_old), (now, of_new) = found.before, found.after
        fall = was / of_old - now / of_new
        return fall >= _SUSPICIOUS_FALL and fall * of_new >= min(2, of_new) - 1e-9

    fallen = filter(has_fallen, compare_assertions(runs, WITH_SKILL, OLD_SKILL))
    return sorted(fallen, key=lambda each: each.p_value)
