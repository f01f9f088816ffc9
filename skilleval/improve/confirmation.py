"""The one test that decides: the last candidate against the original, on runs that chose nothing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

from skilleval.analysis.benchmark import Contrast
from skilleval.analysis.contrast import LEVEL
from skilleval.analysis.improvement import CaseChange, Confirmation
from skilleval.analysis.regressions import CONFIRMING_REPEATS
from skilleval.analysis.runs import OLD_SKILL, WITH_SKILL, RunResult
from skilleval.improve.harm import HarmCheck, figures
from skilleval.improve.measurements import CASES_TO_TELL_COPIES, Measurements, are_copies, first_look
from skilleval.improve.refusals import is_cut
from skilleval.project.settings import ImproveSettings
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Split

# Looks share most of their runs, so each may have this much more than an even part of the error rate.
_OVERLAP_OF_LOOKS = 1.2
# Of the margin of error: how far above its estimate a difference is still hoped to lie.
_HOPE = 0.6
_RUNS_FOR_A_DOUBT = 2 * CONFIRMING_REPEATS


def unused_repeats(attempt: int, highest_used: int) -> tuple[int, ...]:
    """Far above those of any evaluation, and new for each attempt."""
    first = (highest_used // 1000 + 1) * 1000 + (attempt - 1) * CONFIRMING_REPEATS + 1
    return tuple(range(first, first + CONFIRMING_REPEATS))


def level_after(earlier: int) -> float:
    """Two-sided, after so many confirmations on these cases. The one-sided halves add up to `LEVEL`."""
    return 2 * LEVEL / ((earlier + 1) * (earlier + 2))


def planned_looks(held_out: int) -> list[int]:
    """The numbers of repeats after which the results are read."""
    looks = [first_look(held_out)]
    while looks[-1] < CONFIRMING_REPEATS:
        looks.append(min(2 * looks[-1], CONFIRMING_REPEATS))
    return looks


def runs_to_reserve(measurements: Measurements) -> int:
    """Two looks and one doubt, unless that is over half of what there is. Copies need far fewer."""
    held_out = len(measurements.layer.ids("held_out"))
    runs = [2 * held_out * repeats for repeats in planned_looks(held_out)[:2]]
    if measurements.is_steady:
        return 2 * min(held_out, CASES_TO_TELL_COPIES) if measurements.is_exact else runs[0]
    return int(max(runs[0], min(runs[-1] + _RUNS_FOR_A_DOUBT, measurements.left / 2)))


class _Reading(Struct, frozen=True):
    """What some of the cases say of the candidate."""

    where: str
    difference: Contrast
    is_gain: bool
    bound: float | None
    """One-sided, and only for a cut."""


@dataclass
class Confirmer:
    """The held-out cases decide whether it is better. Any case can show that it does harm."""

    measurements: Measurements
    original: Skill
    candidate: Skill
    numbers: tuple[int, ...]
    level: float
    held_out_tries: int
    """How many candidates the search ran on the held-out cases."""
    settings: ImproveSettings

    def confirm(self) -> Confirmation:
        layer = self.measurements.layer
        used, held_out, copies = self._sequence()
        runs, reading = self._runs("held_out", used), held_out
        if copies and not held_out.is_gain:
            reading = self._on_all_cases(runs) or held_out
        train_numbers: tuple[int, ...] = ()
        train, regressions = None, []
        if self._passes(reading):
            train_numbers = self._train_numbers(copies)
            train_runs = self._runs("train", train_numbers)
            runs, train = runs + train_runs, layer.trial.difference(train_runs)
            allowed = self.settings.max_regressions
            harm = HarmCheck(self.measurements, self.candidate, self.original, self.numbers, allowed, runs)
            obstacle = harm.obstacle() or (None if reading.is_gain else self._why_no_saving(runs))
            regressions = harm.regressions
        else:
            obstacle = self._shortfall(reading)
        held = layer.ids("held_out")
        return Confirmation(
            layer=layer.name,
            result="refused" if obstacle else "gain" if reading.is_gain else "saving",
            reason=obstacle or self._grounds(reading, len(regressions)),
            repeats=used,
            train_repeats=train_numbers,
            level=self.level,
            held_out=held_out.difference,
            train=train,
            lower_bound=reading.bound,
            regressions=tuple(map(str, regressions)),
            cases=tuple(
                CaseChange(case, case in held, *rates)
                for case, rates in self.measurements.case_rates(runs).items()
            ),
        )

    def _runs(self, split: Split, numbers: Sequence[int]) -> list[RunResult]:
        ids = self.measurements.layer.ids(split)
        return self.measurements.pair(self.candidate, self.original, ids, numbers)

    def _sequence(self) -> tuple[tuple[int, ...], _Reading, bool]:
        """The repeat numbers that it took, what they say, and whether the runs are copies."""
        where, cases = "on the held-out cases", len(self.measurements.layer.ids("held_out"))
        first, *later = planned_looks(cases)
        stepped = tuple(self.measurements.step_numbers)
        if self._repeats_itself():
            used = self.numbers[:1] if cases <= CASES_TO_TELL_COPIES else stepped
            return used, self._read(where, self._runs("held_out", used), self._level_of_copies), True
        looks = [first, *(count for count in later if 2 * cases * count <= self.measurements.left)]
        runs = self._runs("held_out", self.numbers[:first])
        if are_copies(runs + self._runs("held_out", stepped)):
            return self.numbers[:first], self._read(where, runs, self._level_of_copies), True
        level = self.level * min(1, _OVERLAP_OF_LOOKS / len(looks))
        for count in looks:
            reading = self._read(where, self._runs("held_out", self.numbers[:count]), level)
            if reading.is_gain or not self._is_open(reading, math.sqrt(count / looks[-1])):
                break
        return self.numbers[:count], reading, False

    @property
    def _level_of_copies(self) -> float:
        """Fresh copies are no fresh evidence, so every second candidate of the search counts as a try."""
        return self.level / max(1, self.held_out_tries / 2)

    def _repeats_itself(self) -> bool:
        """Whether fresh runs of a few held-out cases are those of the search, word for word."""
        if not self.measurements.is_steady:
            return False
        cases = self.measurements.layer.ids("held_out")[:CASES_TO_TELL_COPIES]
        stepped, fresh = (
            [
                run.output_hash
                for run in self.measurements.pair(self.candidate, self.original, cases, [number])
            ]
            for number in (1, self.numbers[0])
        )
        return stepped == fresh

    def _is_open(self, reading: _Reading, narrowing: float) -> bool:
        """Whether the remaining looks might yet show a gain, or a saving that is not shown so far."""
        found = reading.difference
        reach = found.delta + (_HOPE - narrowing) * (found.delta - found.interval[0])
        may_save = reading.bound is not None and not self._passes(reading)
        return reach > (-self.settings.saving_margin if may_save else 0)

    def _read(self, where: str, runs: Sequence[RunResult], level: float, may_gain: bool = True) -> _Reading:
        trial, cut = self.measurements.layer.trial, is_cut(self.original, self.candidate)
        found = trial.difference(runs, level=level)
        bound = trial.difference(runs, level=2 * level).interval[0] if cut else None
        return _Reading(where, found, may_gain and found.evidence == "helps", bound)

    def _passes(self, reading: _Reading) -> bool:
        return reading.is_gain or (reading.bound is not None and reading.bound > -self.settings.saving_margin)

    def _on_all_cases(self, held_out: Sequence[RunResult]) -> _Reading | None:
        """Copies are no samples, and a few held-out cases alone could then confirm next to nothing."""
        rates = self.measurements.case_rates(held_out).values()
        moves = [after - before for before, after in rates if min(before, after) < 1]
        if any(move < 0 for move in moves):
            return None
        where = "on all cases, since repeats are copies and the held-out cases agree,"
        runs = [*held_out, *self._runs("train", self.measurements.step_numbers)]
        reading = self._read(where, runs, self.level, may_gain=bool(moves) and all(moves))
        return reading if self._passes(reading) else None

    def _train_numbers(self, copies: bool) -> tuple[int, ...]:
        """Fresh ones, unless those of the steps would say the same or nothing is left for more."""
        stepped = tuple(self.measurements.step_numbers)
        runs = 2 * len(self.measurements.layer.ids("train")) * len(stepped)
        affordable = runs + _RUNS_FOR_A_DOUBT <= self.measurements.left
        return self.numbers[: len(stepped)] if affordable and not copies else stepped

    def _grounds(self, reading: _Reading, regressions: int) -> str:
        harm = f"{regressions} regressed, which max_regressions allows" if regressions else "no regression"
        if reading.is_gain:
            return f"{reading.where} the gain is {figures(reading.difference)}, with {harm}"
        return (
            f"it is at least a fifth shorter and helps, with {harm}, and {reading.where} the difference "
            f"of {reading.difference.delta:+.2f} has a one-sided bound of {reading.bound:+.2f}, "
            f"above {-self.settings.saving_margin:+.2f}"
        )

    def _shortfall(self, reading: _Reading) -> str:
        found, margin = reading.difference, self.settings.saving_margin
        cure = "; more cases would narrow it"
        if reading.bound is None:
            return (
                f"the held-out difference, {figures(found)}, does not lie above 0{cure * (found.delta > 0)}"
            )
        return (
            f"the held-out difference of {found.delta:+.2f} has a one-sided bound of {reading.bound:+.2f}, "
            f"so a loss of {margin:.2f} is not ruled out{cure * (found.delta > -margin / 2)}"
        )

    def _why_no_saving(self, runs: Sequence[RunResult]) -> str | None:
        if _tokens(runs, WITH_SKILL) > _tokens(runs, OLD_SKILL):
            return "the text is shorter, but its runs use more tokens"
        if not self.measurements.layer.beats_baseline(runs):
            return "the shorter skill does not help, compared with no skill at all"
        return None


def _tokens(runs: Sequence[RunResult], arm: str) -> int:
    return sum((run.input_tokens or 0) + (run.output_tokens or 0) for run in runs if run.arm == arm)
