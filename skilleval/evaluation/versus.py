"""`versus-<rival>.json`: two skills on the cases of both, paired."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from skilleval.analysis.benchmark import Evidence, Interval
from skilleval.analysis.contrast import LEVEL, as_contrast
from skilleval.analysis.numbers import counted, tidy_known, with_interval
from skilleval.analysis.pairing import Pairing
from skilleval.analysis.runs import WITH_SKILL, RunResult
from skilleval.analysis.status import unavailable_models, why_broken
from skilleval.evaluation.evaluate import evaluate
from skilleval.evaluation.harness import Arm, Harness
from skilleval.project.model_settings import ModelSettings
from skilleval.project.records import FORMAT
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Case

RIVAL = "rival"


@dataclass(frozen=True)
class Contender:
    slug: str
    skill: Skill
    cases: Sequence[Case]
    harness: Harness
    """What its own cases are run and graded with, for both skills."""


class Lead(Struct, frozen=True, kw_only=True):
    """The first skill minus its rival, so `helps` means that the first is the better. None if unmeasured."""

    delta: float | None = None
    interval: Interval | None = None
    evidence: Evidence | None = None
    cases: int = 0
    pass_rate: float | None = None
    rival_pass_rate: float | None = None


class Versus(Lead, frozen=True, kw_only=True):
    slug: str
    rival: str
    skill_fingerprint: str = ""
    suites: dict[str, Lead] = {}
    """By the slug of the skill that the cases were written for."""
    summary: str = ""
    problem: str | None = None
    """Why nothing is concluded, with the cure."""
    format: int = FORMAT


def versus(first: Contender, rival: Contender, models: Sequence[ModelSettings], repeats: int) -> Versus:
    by_suite = {each.slug: _run_suite(each, first, rival, models, repeats) for each in (first, rival)}
    # A case that both suites have gives the same runs twice, which are not two samples.
    shared = {case.input_fingerprint for case in first.cases}
    twice = {f"{rival.slug}/{case.id}" for case in rival.cases if case.input_fingerprint in shared}
    runs = [run for suite in by_suite.values() for run in suite]
    skipped = unavailable_models(runs)
    if problem := why_broken([run for run in runs if run.model not in skipped] or runs):
        return Versus(slug=first.slug, rival=rival.slug, summary="Nothing is concluded yet.", problem=problem)
    weights = {model.name: model.weight for model in models}
    overall = _lead([run for run in runs if run.case not in twice], weights)
    suites = {slug: _lead(suite, weights) for slug, suite in by_suite.items() if suite}
    places = {"Over all cases": overall} if len(suites) > 1 else {}
    places |= {f"On the cases of {slug}": lead for slug, lead in suites.items()}
    lines = [_in_words(place, lead, first.slug, rival.slug) for place, lead in places.items()]
    return Versus(
        **{name: getattr(overall, name) for name in Lead.__struct_fields__},
        slug=first.slug,
        rival=rival.slug,
        skill_fingerprint=first.skill.fingerprint,
        suites=suites,
        summary="\n".join([*lines, *(f"{model} was skipped: {why}" for model, why in skipped.items())]),
        problem=None if overall.cases else "no assertion could be graded for both skills",
    )


def _run_suite(
    owner: Contender, first: Contender, rival: Contender, models: Sequence[ModelSettings], repeats: int
) -> list[RunResult]:
    runs = []
    for arm, player, opponent in ((WITH_SKILL, first, rival), (RIVAL, rival, first)):
        cases = owner.cases if player is owner else [_as_guest(c, player, opponent) for c in owner.cases]
        graded = evaluate(owner.skill, cases, [Arm(arm, player.skill)], models, repeats, owner.harness)
        runs += [replace(run.result, case=f"{owner.slug}/{run.result.case}") for run in graded]
    return runs


def _as_guest(case: Case, guest: Contender, host: Contender) -> Case:
    """A sibling that a skill links to is part of that skill, so it comes and goes with it."""
    own = [each for sample in guest.cases[:1] for each in sample.world.companions if each.linked_at]
    taken = {guest.skill.name, host.skill.name, *(each.skill.name for each in own)}
    listed = [each for each in case.world.companions if not each.linked_at and each.skill.name not in taken]
    return replace(case, world=replace(case.world, companions=(*listed, *own)))


def _lead(runs: Sequence[RunResult], weights: Mapping[str, float]) -> Lead:
    if not (pairing := Pairing(runs, WITH_SKILL, RIVAL, weights)):
        return Lead()
    found = as_contrast(pairing.difference(), LEVEL)
    return Lead(
        delta=found.delta,
        interval=found.interval,
        evidence=found.evidence,
        cases=len(pairing.case_ids),
        pass_rate=tidy_known(pairing.mean(WITH_SKILL, "pass_rate")),
        rival_pass_rate=tidy_known(pairing.mean(RIVAL, "pass_rate")),
    )


def _in_words(place: str, lead: Lead, slug: str, rival: str) -> str:
    if lead.delta is None or lead.interval is None:
        return f"{place}: no assertion could be graded for both."
    findings = {"helps": f"{slug} does better", "hurts": f"{rival} does better"}
    return (
        f"{place}: {findings.get(lead.evidence or '', 'neither was shown to do better')}. {slug} passes "
        f"{lead.pass_rate:.0%} and {rival} {lead.rival_pass_rate:.0%}, on {counted(lead.cases, 'case')} "
        f"({with_interval(lead.delta, lead.interval)})."
    )
