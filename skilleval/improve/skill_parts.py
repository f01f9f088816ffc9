"""The two things that can be improved: when a skill is loaded, and what it does then."""

from collections.abc import Sequence
from typing import Protocol

from skilleval.analysis import improvement
from skilleval.analysis.improvement import Edit
from skilleval.analysis.runs import RunResult
from skilleval.evaluation.harness import Arm
from skilleval.improve.trial import Trial
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Split


class Layer(Protocol):
    """A trigger query is a case here, and its text is its id."""

    @property
    def name(self) -> improvement.Layer: ...

    @property
    def trial(self) -> Trial: ...

    def ids(self, split: Split) -> list[str]:
        """The improvement model knows a train case by its place in this list, from 1."""

    def run(self, arms: Sequence[Arm], ids: Sequence[str], numbers: Sequence[int]) -> list[RunResult]:
        """On these repeat numbers. Raises Unfinished."""

    def beats_baseline(self, runs: Sequence[RunResult]) -> bool:
        """Whether the candidate of these runs `helps`, against no skill."""

    def task(self, skill: Skill, numbers: Sequence[int]) -> str:
        """For the improvement model: what it may change, and how the skill does on the train half."""

    def glimpse(self, skill: Skill, case: str) -> str:
        """For the improvement model: the skill's first run on one train case, in brief."""

    def check(self, before: Skill, after: Skill, edits: Sequence[Edit]) -> tuple[str, ...]:
        """Raises Refusal for an edit that is not this layer's to make, or returns cautions."""

    def review(self, edits: Sequence[Edit]) -> tuple[str, ...]:
        """Has a model read them, where they could sway one. Raises Refusal, or returns cautions."""
