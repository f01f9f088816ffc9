"""What improving one skill is given, and whether it should be tried."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from skilleval.analysis.benchmark import Benchmark
from skilleval.analysis.improvement import Diagnosis, Improvement
from skilleval.execution.skill_menu import Listing
from skilleval.improve.held_out import split_cases
from skilleval.improve.starting_context import StartingContext
from skilleval.improve.trial import Trial
from skilleval.knowledge.diagnose import MIN_TRIGGER_ACCURACY, diagnose
from skilleval.preflight.report import Preflight
from skilleval.project.model_settings import ModelSettings
from skilleval.project.settings import ImproveSettings
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Suite

_RECOMMENDED_FROM = 7.0


@dataclass(frozen=True)
class Assignment:
    trial: Trial
    suite: Suite
    benchmark: Benchmark
    """The original's."""
    dossier: StartingContext
    inspect: Callable[[Skill], Preflight]
    improver: ModelSettings | None
    settings: ImproveSettings = ImproveSettings()  # noqa: RUF009 (it is frozen)
    neighbours: Sequence[Listing] = ()
    trigger_repeats: int = 3
    force: bool = False
    affordable_runs: Callable[[], float] = lambda: math.inf
    """How many more runs the budget would pay for."""
    earlier: Sequence[Improvement] = ()

    @property
    def skill(self) -> Skill:
        return self.trial.original

    @property
    def mends_behaviour(self) -> bool:
        score = self.benchmark.score
        return score is not None and (self.force or score < _RECOMMENDED_FROM)

    @property
    def mends_triggering(self) -> bool:
        accuracy = self.benchmark.trigger_accuracy
        return accuracy is not None and accuracy < (1.0 if self.force else MIN_TRIGGER_ACCURACY)

    @property
    def is_beaten(self) -> bool:
        """Whether it hurts, and wins on no single assertion that a rewrite could build on."""
        wins = any(
            found.pattern == "skill-dependent" and found.in_delta for found in self.benchmark.assertions
        )
        return self.benchmark.evidence == "hurts" and not wins

    def why_ineligible(self) -> str | None:
        benchmark = self.benchmark
        if benchmark.status != "complete" and not (benchmark.status == "no-evals" and self.mends_triggering):
            return f"It is {benchmark.status}, so no edit can be measured. {benchmark.cause or ''}".strip()
        if not (self.mends_behaviour or self.mends_triggering):
            return f"It scores {benchmark.score} and needs no improving; force=1 tries all the same."
        if not (self.mends_behaviour or self.improver):
            return 'Its description needs rewriting: name an "improvement_model" in evals/models.json.'
        return None

    def diagnoses(self) -> tuple[Diagnosis, ...]:
        train = {case.id for case in split_cases(self.suite.cases).train}
        return diagnose(self.benchmark, [run for run in self.benchmark.runs if run.case in train])
