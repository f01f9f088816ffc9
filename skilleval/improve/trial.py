"""Running candidates, with no decision ever taken on partial results."""

from collections.abc import Sequence
from dataclasses import dataclass

from skilleval.analysis.benchmark import Contrast
from skilleval.analysis.contrast import contrast
from skilleval.analysis.runs import OLD_SKILL, WITH_SKILL, RunResult
from skilleval.evaluation.evaluate import evaluate
from skilleval.evaluation.harness import Arm, GradedRun, Harness
from skilleval.project.model_settings import ModelSettings
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Case

NOTHING_GRADED = "no assertion was graded in both arms; name a judge_model or add typed checks"


class Unfinished(Exception):
    """A result is missing, for want of budget or a model. All that was paid for is in the store."""


class DoesNotFit(Unfinished):
    """A run's first prompt is too long for its model, which no further build will cure."""


@dataclass(frozen=True)
class Trial:
    original: Skill
    models: Sequence[ModelSettings]
    repeats: int
    harness: Harness

    def run(self, arms: Sequence[Arm], cases: Sequence[Case], numbers: Sequence[int] = ()) -> list[GradedRun]:
        """On the usual repeats, or on these repeat numbers."""
        runs = evaluate(self.original, cases, arms, self.models, numbers or self.repeats, self.harness)
        for result in results_of(runs):
            if result.error:
                raise (DoesNotFit if result.error.kind == "context" else Unfinished)(result.error.message)
            if failed := next((found for found in result.expectations if found.state == "error"), None):
                raise Unfinished(failed.evidence)
        return runs

    def difference(self, runs: Sequence[RunResult], other: str = OLD_SKILL, level: float = 0.05) -> Contrast:
        """The `with_skill` arm against another."""
        found = contrast(runs, WITH_SKILL, other, {model.name: model.weight for model in self.models}, level)
        if found is None:
            raise Unfinished(NOTHING_GRADED)
        return found


def results_of(runs: Sequence[GradedRun]) -> list[RunResult]:
    return [run.result for run in runs]


def rival_arms(candidate: Skill, incumbent: Skill) -> list[Arm]:
    return [Arm(WITH_SKILL, candidate), Arm(OLD_SKILL, incumbent)]
