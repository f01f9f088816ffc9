"""The two things that can be improved: when a skill is loaded, and what it does then."""

from collections.abc import Sequence
from typing import Protocol

from skilleval.analysis import improvement
from skilleval.analysis.improvement import Edit
from skilleval.analysis.runs import RunResult
from skilleval.improve.trial import Trial
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Split


class Layer(Protocol):
    @property
    def name(self) -> improvement.Layer: ...

    @property
    def trial(self) -> Trial: ...

    def compare(
        self, candidate: Skill, incumbent: Skill, split: Split, numbers: Sequence[int] = ()
    ) -> list[RunResult]:
        """The candidate as `with_skill` and the incumbent as `old_skill`. Raises Unfinished."""

    def beats_baseline(self, runs: Sequence[RunResult]) -> bool:
        """Whether the candidate of these runs `helps`, against no skill."""

    def task(self, skill: Skill) -> str:
        """For the improvement model: what it may change, and how the skill does on the train half."""

    def check(self, before: Skill, after: Skill, edits: Sequence[Edit]) -> None:
        """Raises Refusal for an edit that is not this layer's to make."""
