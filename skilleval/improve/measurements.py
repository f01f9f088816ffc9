"""One layer's graded runs, each read once, and what more of them would cost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

from msgspec.structs import replace

from skilleval.analysis.pairing import Pairing
from skilleval.analysis.runs import OLD_SKILL, WITH_SKILL, RunResult, weighted_score
from skilleval.analysis.statistics import varies
from skilleval.evaluation.harness import Arm
from skilleval.improve.allowance import Allowance
from skilleval.improve.skill_parts import Layer
from skilleval.improve.trial import NOTHING_GRADED, Unfinished
from skilleval.skills.skill import Skill

_RUNS_WORTH_A_LOOK = 12
CASES_TO_TELL_COPIES = 6


def first_look(held_out: int) -> int:
    """The fewest repeats on which this many cases can show anything."""
    return math.ceil(_RUNS_WORTH_A_LOOK / held_out)


def are_copies(runs: Sequence[RunResult]) -> bool:
    """Whether both arms repeat themselves word for word, so that more repeats would tell nothing."""
    pairing = Pairing(runs, WITH_SKILL, OLD_SKILL)
    return not any(varies(*pairing.samples(model)) for model in pairing.weights)


@dataclass
class Measurements:
    layer: Layer
    allowance: Allowance | None = None
    """None for trigger queries, which cost next to nothing."""
    _results: dict[tuple[str, str, int], list[RunResult]] = field(default_factory=dict)

    @property
    def left(self) -> float:
        """In runs on every model, as are all counts here."""
        return self.allowance.left / len(self.layer.trial.models) if self.allowance else math.inf

    @property
    def allowed(self) -> float:
        """Whatever the money. A stop for want of that can be resumed."""
        return self.allowance.allowed / len(self.layer.trial.models) if self.allowance else math.inf

    @cached_property
    def _repeated(self) -> list[RunResult]:
        trial, ids = self.layer.trial, self.layer.ids("train")[:CASES_TO_TELL_COPIES]
        return self.pair(trial.original, trial.original, ids, range(1, max(2, trial.repeats) + 1))

    @cached_property
    def is_steady(self) -> bool:
        """Whether the original's runs are copies, or nearly, as at temperature 0."""
        return are_copies(self._repeated)

    @property
    def is_exact(self) -> bool:
        """Whether they are copies without exception, and its models are set to be so."""
        wordings = {(run.model, run.case, run.output_hash) for run in self._repeated}
        greedy = all(model.temperature == 0 for model in self.layer.trial.models)
        return greedy and len(wordings) == len({(model, case) for model, case, _ in wordings})

    @cached_property
    def step_numbers(self) -> range:
        """The repeat numbers on which steps are judged."""
        enough = 1 if self.is_steady else first_look(len(self.layer.ids("held_out")))
        return range(1, min(enough, self.layer.trial.repeats) + 1)

    def numbers_of(self, incumbent: Skill) -> range:
        trial = self.layer.trial
        evaluated = incumbent is trial.original and not self.is_steady
        return range(1, trial.repeats + 1) if evaluated else self.step_numbers

    def lacking(self, skill: Skill, ids: Sequence[str], numbers: Sequence[int]) -> int:
        return sum(key not in self._results for key in product([skill.fingerprint], ids, numbers))

    def of(self, arms: Sequence[Arm], ids: Sequence[str], numbers: Sequence[int]) -> list[RunResult]:
        prints = {arm.name: arm.skill.fingerprint if arm.skill else "" for arm in arms}
        wanted = list(product(prints, ids, numbers))
        if unread := [(arm, *rest) for arm, *rest in wanted if (prints[arm], *rest) not in self._results]:
            names, cases, repeats = (list(dict.fromkeys(column)) for column in zip(*unread, strict=True))
            read: dict[tuple[str, str, int], dict[str, RunResult]] = {}
            for run in self.layer.run([arm for arm in arms if arm.name in names], cases, repeats):
                read.setdefault((prints[run.arm], run.case, run.repeat), {})[run.model] = run
            self._results |= {key: list(runs.values()) for key, runs in read.items()}
        return [
            replace(run, arm=arm)
            for arm, case, number in wanted
            for run in self._results.get((prints[arm], case, number), ())
        ]

    def pair(self, new: Skill, old: Skill, ids: Sequence[str], numbers: Sequence[int]) -> list[RunResult]:
        return self.of([Arm(WITH_SKILL, new), Arm(OLD_SKILL, old)], ids, numbers)

    def step_runs(self, new: Skill, old: Skill, ids: Sequence[str], repeats: int = 0) -> list[RunResult]:
        """The candidate on the steps' repeat numbers, or on the first few, beside all of the incumbent's."""
        own = self.of([Arm(WITH_SKILL, new)], ids, self.step_numbers[: repeats or None])
        return own + self.of([Arm(OLD_SKILL, old)], ids, self.numbers_of(old))

    def case_rates(self, runs: Sequence[RunResult]) -> dict[str, tuple[float, float]]:
        """Each case's pass rate with the incumbent, and with the candidate."""
        weights = {model.name: model.weight for model in self.layer.trial.models}
        if not (pairing := Pairing(runs, WITH_SKILL, OLD_SKILL, weights)):
            raise Unfinished(NOTHING_GRADED)
        before, after = pairing.case_means(OLD_SKILL), pairing.case_means(WITH_SKILL)
        return {case: (round(before[case], 6), round(after[case], 6)) for case in before}

    def shortfalls(self, skill: Skill, ids: Sequence[str]) -> dict[str, float]:
        """What each case that can be graded lacks of full marks."""
        lacks: dict[str, list[float]] = {}
        for run in self.of([Arm(WITH_SKILL, skill)], ids, self.numbers_of(skill)):
            if (rate := weighted_score(each for each in run.expectations if each.in_delta)) is not None:
                lacks.setdefault(run.case, []).append(1 - rate)
        return {case: sum(each) / len(each) for case, each in lacks.items()}
