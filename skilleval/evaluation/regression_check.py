"""Looking for what an edit broke, and confirming it on more repeats before anyone is failed."""

from collections.abc import Sequence

from msgspec import Struct

from skilleval.analysis.benchmark import Contrast
from skilleval.analysis.contrast import contrast
from skilleval.analysis.regressions import CONFIRMING_REPEATS, Regression, find_regressions
from skilleval.analysis.runs import OLD_SKILL, WITH_SKILL, WITHOUT_SKILL, RunResult
from skilleval.analysis.status import why_broken
from skilleval.analysis.suspicion import suspect_cases, suspects_mean, unseen_repeats
from skilleval.evaluation.evaluate import evaluate
from skilleval.evaluation.harness import Arm, Harness
from skilleval.execution.records import Environment
from skilleval.execution.run_job import run_job
from skilleval.project.model_settings import ModelSettings
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Case

_UNCONFIRMED = "A suspected drop could not be confirmed."


class Confirmation(Struct, frozen=True):
    """The skill against one other arm, after any suspected drop was given more repeats."""

    contrast: Contrast | None = None
    regressions: tuple[Regression, ...] = ()
    rechecked_cases: int = 0
    problem: str | None = None
    """Why some runs have no result. Nothing is concluded then."""


def runs_differ(
    skill: Skill, old: Skill, cases: Sequence[Case], models: Sequence[ModelSettings], environment: Environment
) -> bool:
    """Whether any run could tell the two apart. The built-in agent never sees a description."""
    return any(
        run_job(model, case, skill, 1, environment).keys != run_job(model, case, old, 1, environment).keys
        for model in models
        for case in cases
    )


def confirm_harm(
    skill: Skill, cases: Sequence[Case], models: Sequence[ModelSettings], repeats: int, harness: Harness
) -> Confirmation:
    """Whether `hurts` on the first `repeats` shows again without them, which leaves chance next to no say."""
    arms = [Arm(WITH_SKILL, skill), Arm(WITHOUT_SKILL, None)]
    runs = _run_more(skill, arms, [(model, cases) for model in models], unseen_repeats(repeats), harness)
    if problem := why_broken(runs):
        return Confirmation(problem=f"{_UNCONFIRMED} {problem}")
    return Confirmation(contrast(runs, WITH_SKILL, WITHOUT_SKILL, _weights(models)))


def confirm_edit(
    skill: Skill,
    old: Skill,
    cases: Sequence[Case],
    models: Sequence[ModelSettings],
    repeats: int,
    harness: Harness,
) -> Confirmation:
    """A suspect mean sends every case to `CONFIRMING_REPEATS`, and a suspect assertion only its own."""
    arms, weights = [Arm(WITH_SKILL, skill), Arm(OLD_SKILL, old)], _weights(models)
    first = [run.result for run in evaluate(skill, cases, arms, models, repeats, harness)]
    if problem := why_broken(first):
        return Confirmation(problem=problem)
    whole_suite = suspects_mean(first, WITH_SKILL, OLD_SKILL, weights)
    suspects = suspect_cases(first, WITH_SKILL, OLD_SKILL)
    chosen = [
        (model, [case for case in cases if whole_suite or (model.name, case.id) in suspects])
        for model in models
    ]
    more = _run_more(skill, arms, chosen, range(repeats + 1, CONFIRMING_REPEATS + 1), harness)
    if problem := why_broken(more):
        return Confirmation(problem=f"{_UNCONFIRMED} {problem}")
    confirming = [run for run in first + more if run.repeat <= CONFIRMING_REPEATS]
    return Confirmation(
        # Cases picked for looking bad would drag the mean down, so they join it only if all were picked.
        contrast(first + more if whole_suite else first, WITH_SKILL, OLD_SKILL, weights),
        tuple(find_regressions(confirming, WITH_SKILL, OLD_SKILL)),
        len({run.case for run in more}),
    )


def _weights(models: Sequence[ModelSettings]) -> dict[str, float]:
    return {model.name: model.weight for model in models}


def _run_more(
    skill: Skill,
    arms: Sequence[Arm],
    chosen: Sequence[tuple[ModelSettings, Sequence[Case]]],
    repeats: range,
    harness: Harness,
) -> list[RunResult]:
    return [
        run.result
        for model, cases in chosen
        for run in evaluate(skill, cases, arms, [model], repeats, harness)
    ]
