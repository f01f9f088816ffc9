"""A round's candidates, each run once on a few train cases: losers drop out, and winners are combined."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from skilleval.analysis.improvement import Step, StepResult
from skilleval.analysis.runs import OLD_SKILL, WITH_SKILL
from skilleval.evaluation.harness import Arm
from skilleval.improve.edits import Refusal, apply_edits
from skilleval.improve.harm import signs_of_harm
from skilleval.improve.measurements import Measurements
from skilleval.improve.refusals import is_cut
from skilleval.improve.trial import DoesNotFit
from skilleval.skills.skill import Skill

HEAT_CASES = 6
_NEAR_MISS = -0.08
# Summed over a heat's cases. Where runs vary, a runner-up with less is mostly there by chance.
_CLEAR_GAIN = 1.0
TOO_LONG = "with it, a prompt no longer fits the model"


@dataclass(eq=False)
class Entry:
    """One proposal. Its step says how far it has come."""

    step: Step
    aimed_at: Sequence[str] = ()
    assertions: Sequence[str | dict[str, Any]] = ()


@dataclass(eq=False)
class Candidate:
    skill: Skill
    entries: Sequence[Entry]
    gains: dict[str, float] = field(default_factory=dict)
    """Over the incumbent, by train case, as far as it has been run."""

    @property
    def total(self) -> float:
        return round(sum(self.gains.values()), 6)

    def settle(self, result: StepResult, reason: str, **measured: Any) -> None:
        for entry in self.entries:
            others = [each.step.strategy for each in self.entries if each is not entry]
            joined = f"together with {', '.join(others)}, " if others else ""
            fields = {"train_gain": None, "held_out_gain": None, **measured}
            entry.step = replace(entry.step, result=result, reason=joined + reason, **fields)


@dataclass
class Race:
    measurements: Measurements
    incumbent: Skill
    margin: float
    reserve: float
    """The runs that it must leave."""

    def finalists(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """The best first. The others have their results."""
        lacks = self.measurements.shortfalls(self.incumbent, self.measurements.layer.ids("train"))
        failing = sorted((case for case in lacks if lacks[case]), key=lambda case: -lacks[case])
        if not failing:
            return list(candidates)
        # Cases that nothing passes may be beyond any edit, so the heat spans hard and easy ones.
        spread = failing[:: max(1, len(failing) // HEAT_CASES)]
        ahead = [each for each in candidates if self._survives(each, failing, spread)]
        ahead = sorted(ahead, key=lambda each: -each.total) or self._near_miss(candidates)
        if not self.measurements.is_steady:
            ahead[1:] = [each for each in ahead[1:] if each.total >= _CLEAR_GAIN]
        combined = self._combined(ahead) if len(ahead) > 1 else None
        return [combined, *ahead] if combined else ahead

    def account(self, candidate: Candidate) -> str:
        """How it did on the train cases, for the improvement model."""
        layer, gains = self.measurements.layer, candidate.gains
        number = {case: place for place, case in enumerate(layer.ids("train"), 1)}
        moves = {
            "rose": [case for case in gains if gains[case] > 0],
            "stayed": [case for case in gains if gains[case] == 0],
            "fell": [case for case in gains if gains[case] < 0],
        }
        said = "; ".join(
            f"{move}: {', '.join(map(str, sorted(number[case] for case in cases)))}"
            for move, cases in moves.items()
            if cases
        )
        first = self.measurements.of([Arm(WITH_SKILL, candidate.skill)], list(gains), [1])
        failed = {run.case for run in first if any(each.passed is False for each in run.expectations)}
        if (worst := min(sorted(failed), key=gains.__getitem__, default=None)) is None:
            return f"Cases that {said}."
        return (
            f"Cases that {said}. With it, case {number[worst]} went:\n{layer.glimpse(candidate.skill, worst)}"
        )

    def measure(self, candidate: Candidate, cases: Sequence[str], repeats: int = 0) -> None:
        runs = self.measurements.step_runs(candidate.skill, self.incumbent, cases, repeats)
        rates = self.measurements.case_rates(runs)
        candidate.gains |= {case: round(after - before, 6) for case, (before, after) in rates.items()}

    def is_ahead(self, candidate: Candidate, gain: float) -> bool:
        return gain > 0 or (is_cut(self.incumbent, candidate.skill) and gain > -self.margin)

    def _affords(self, runs: int) -> bool:
        return runs + self.reserve <= self.measurements.left

    def _survives(self, candidate: Candidate, failing: Sequence[str], spread: Sequence[str]) -> bool:
        aimed = [case for entry in candidate.entries for case in entry.aimed_at if case in failing]
        heat = list(dict.fromkeys([*aimed, *spread, *failing]))[:HEAT_CASES]
        if not self._affords(len(heat)):
            candidate.settle("outdone", "too few runs were left to try it")
            return False
        try:
            self.measure(candidate, heat, 1)
        except DoesNotFit:
            candidate.settle("over-budget", TOO_LONG)
            return False
        gain = round(candidate.total / len(candidate.gains), 4)
        seen = {"train_gain": gain, "train_account": self.account(candidate)}
        if self.is_ahead(candidate, gain):
            candidate.settle("outdone", "another candidate went first", **seen)
            return True
        reason = f"it was dropped after one run on each of {len(heat)} failing train cases"
        reason += signs_of_harm(self.measurements.step_runs(candidate.skill, self.incumbent, heat, 1))
        candidate.settle("no-gain", reason, candidate=candidate.skill.fingerprint, **seen)
        return False

    def _near_miss(self, losers: Sequence[Candidate]) -> list[Candidate]:
        """Where runs vary, one run of each case can hide a good edit, so the best loser may go on."""
        close = [each for each in losers if each.gains and each.total / len(each.gains) > _NEAR_MISS]
        if self.measurements.is_steady or not close:
            return []
        best = max(close, key=lambda each: each.total)
        best.settle("outdone", "it was yet to be run on every train case", candidate="")
        return [best]

    def _mended(self, candidate: Candidate) -> set[tuple[str, str, str]]:
        """The assertions, with their model and case, that passed with it and never with the incumbent."""
        runs = self.measurements.step_runs(candidate.skill, self.incumbent, list(candidate.gains), 1)
        new, old = (
            {
                (run.model, run.case, each.text)
                for run in runs
                for each in run.expectations
                if run.arm == arm and each.passed
            }
            for arm in (WITH_SKILL, OLD_SKILL)
        )
        return new - old

    def _combined(self, ahead: Sequence[Candidate]) -> Candidate | None:
        """The best with each other one that mends something else, where together they do better."""
        best = ahead[0]
        for other in ahead[1:]:
            cases = list({**best.gains, **other.gains})
            if not self._mended(other) - self._mended(best):
                continue
            if not self._affords(len(cases) + self.measurements.lacking(best.skill, cases, [1])):
                break
            edits = [edit for entry in other.entries for edit in entry.step.edits]
            try:
                skill = apply_edits(best.skill, edits, self.measurements.layer.name)
                self.measurements.layer.check(best.skill, skill, edits)
                both = Candidate(skill, [*best.entries, *other.entries])
                for each in (both, best):
                    self.measure(each, cases, 1)
            except (Refusal, DoesNotFit):
                continue
            if both.total > best.total:
                best = both
        return None if best is ahead[0] else best
