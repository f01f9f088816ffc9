"""`repeats=auto`: more repeats only while the verdict is open."""

from collections.abc import Sequence

from skilleval.analysis.auto_repeats import is_settled
from skilleval.evaluation.evaluate import evaluate
from skilleval.evaluation.harness import Arm, GradedRun, Harness
from skilleval.project.model_settings import ModelSettings
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Case


def first_error(runs: Sequence[GradedRun]) -> str | None:
    """What went wrong that another build could still mend, if anything did."""
    for run in runs:
        if run.result.error:
            return run.result.error.message
        for expectation in run.result.expectations:
            if expectation.state == "error":
                return expectation.evidence
    return None


def evaluate_until_settled(
    snapshot: Skill,
    cases: Sequence[Case],
    arms: Sequence[Arm],
    model: ModelSettings,
    looks: Sequence[int],
    harness: Harness,
) -> list[GradedRun]:
    """Stop at the first of these repeat counts that settles it.

    A look with an error decides nothing, so the result depends on the stored runs and not on an outage.
    """
    runs: list[GradedRun] = []
    for before, look in zip([0, *looks], looks, strict=False):
        if runs and (first_error(runs) or is_settled([run.result for run in runs])):
            break
        runs += evaluate(snapshot, cases, arms, [model], range(before + 1, look + 1), harness)
    return runs
