"""Looking for what an edit broke, and confirming it on more repeats before anyone is failed."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from skilleval.analysis.benchmark import Contrast
from skilleval.analysis.contrast import contrast
from skilleval.analysis.regressions import CONFIRMING_REPEATS, Regression, find_regressions
from skilleval.analysis.runs import OLD_SKILL, WITH_SKILL, WITHOUT_SKILL, RunResult
from skilleval.analysis.status import why_broken
from skilleval.analysis.suspect_drops import suspect_cases, suspects_mean, unseen_repeats
from skilleval.evaluation.evaluate import evaluate
from skilleval.evaluation.harness import Arm, Harness
from skilleval.execution.records import Environment
from skilleval.execution.run_job import run_job
from skilleval.project.model_settings import ModelSettings
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Case
from skilleval.suites.world import Companion

_UNCONFIRMED = "A suspected drop could not be confirmed."


class Confirmation(Struct, frozen=True):
    """The skill against one other arm, after any suspected drop was given more repeats."""

    contrast: Contrast | None = None
    regressions: tuple[Regression, ...] = ()
    rechecked_cases: int = 0
    problem: str | None = None
    """Why some runs have no result. Nothing is concluded then."""


class OldVersion(Struct, frozen=True):
    skill: Skill
    companions: Mapping[str, Companion] = {}
    """By name, as they were."""

    def case_for(self, case: Case) -> Case:
        """Today's case, with the siblings that the skill linked to then, and its companions as they were."""
        now = {each.skill.name: each for each in case.world.companions}
        names = [name for name, each in now.items() if name in self.companions or not each.linked_at]
        names += [name for name, each in self.companions.items() if each.linked_at and name not in now]
        companions = tuple(self.companions.get(name) or now[name] for name in names)
        return replace(case, world=replace(case.world, companions=companions))

    def changed_companions(self, cases: Sequence[Case]) -> tuple[str, ...]:
        then, now = companions_of(list(map(self.case_for, cases))), companions_of(cases)
        return tuple(name for name in then | now if then.get(name) != now.get(name))


def companions_of(cases: Sequence[Case]) -> dict[str, Companion]:
    return {each.skill.name: each for case in cases for each in case.world.companions}


def runs_differ(
    skill: Skill,
    old: OldVersion,
    cases: Sequence[Case],
    models: Sequence[ModelSettings],
    environment: Environment,
) -> bool:
    """Whether any run could tell the two apart. The built-in agent never sees a description."""
    return any(
        run_job(model, case, skill, 1, environment).keys
        != run_job(model, old.case_for(case), old.skill, 1, environment).keys
        for model in models
        for case in cases
    )


def confirm_harm(
    skill: Skill, cases: Sequence[Case], models: Sequence[ModelSettings], repeats: int, harness: Harness
) -> Confirmation:
    """Whether `hurts` on the first `repeats` shows again without them, which leaves chance next to no say."""
    arms = [Arm(WITH_SKILL, skill), Arm(WITHOUT_SKILL, None)]
    runs = [run.result for run in evaluate(skill, cases, arms, models, unseen_repeats(repeats), harness)]
    if problem := why_broken(runs):
        return Confirmation(problem=f"{_UNCONFIRMED} {problem}")
    return Confirmation(contrast(runs, WITH_SKILL, WITHOUT_SKILL, _weights(models)))


def confirm_edit(
    skill: Skill,
    old: OldVersion,
    cases: Sequence[Case],
    models: Sequence[ModelSettings],
    repeats: int,
    harness: Harness,
) -> Confirmation:
    """A suspect mean sends every case to `CONFIRMING_REPEATS`, and a suspect assertion only its own."""
    weights = _weights(models)
    first = _run_both(skill, old, cases, models, range(1, repeats + 1), harness)
    if problem := why_broken(first):
        return Confirmation(problem=problem)
    whole_suite = suspects_mean(first, WITH_SKILL, OLD_SKILL, weights)
    suspects = suspect_cases(first, WITH_SKILL, OLD_SKILL)
    more: list[RunResult] = []
    for model in models:
        chosen = [case for case in cases if whole_suite or (model.name, case.id) in suspects]
        more += _run_both(skill, old, chosen, [model], range(repeats + 1, CONFIRMING_REPEATS + 1), harness)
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


def _run_both(
    skill: Skill,
    old: OldVersion,
    cases: Sequence[Case],
    models: Sequence[ModelSettings],
    repeats: range,
    harness: Harness,
) -> list[RunResult]:
    """Together where the cases are the same, so that a provider's bad minute falls on both alike."""
    now, then = Arm(WITH_SKILL, skill), Arm(OLD_SKILL, old.skill)
    old_cases = list(map(old.case_for, cases))
    parts = [(cases, [now, then])] if old_cases == list(cases) else [(cases, [now]), (old_cases, [then])]
    graded = (evaluate(skill, chosen, arms, models, repeats, harness) for chosen, arms in parts)
    return [run.result for runs in graded for run in runs]
