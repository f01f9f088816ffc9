"""`versus:<slug> rival=<slug>`."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from skilleval.evaluation.versus import Contender, Versus, versus
from skilleval.pipeline.done import Done
from skilleval.pipeline.loaded_skill import LoadedSkill
from skilleval.pipeline.plan import Foresight
from skilleval.pipeline.stages.measure import judge_calls
from skilleval.pipeline.stages.publish import write_card
from skilleval.project.errors import UserError, did_you_mean
from skilleval.project.records import write_record
from skilleval.project.sandbox_settings import Grants
from skilleval.project.terminal import say
from skilleval.scheduling.dry_run import Item
from skilleval.scheduling.jobs import Scheduler


def buy_versus(loaded: LoadedSkill, scheduler: Scheduler) -> Versus:
    rival = _rival_of(loaded)
    for each in (loaded, rival):
        if reason := each.preflight.invalid or each.preflight.gated_reason:
            raise UserError(f"{each.indexed.slug} cannot be run: {reason}")
    if not (loaded.cases or rival.cases):
        raise UserError(f"neither skill has cases; write some, or run doit design:{loaded.indexed.slug}")
    first, second = _contender(loaded, rival, scheduler), _contender(rival, loaded, scheduler)
    return versus(first, second, loaded.models, loaded.looks[0])


def foresee_versus(loaded: LoadedSkill, listed: Sequence[Item]) -> Foresight:
    runs = sum(item.kind == "run" for item in listed)
    return Foresight(judge_calls(loaded, [*loaded.cases, *_rival_of(loaded).cases], runs))


def run_versus(loaded: LoadedSkill, scheduler: Scheduler) -> Done:
    found = buy_versus(loaded, scheduler)
    path = loaded.indexed.workspace.versus(found.rival)
    write_record(path, found)
    write_card(loaded, scheduler)
    say(f"{found.slug} versus {found.rival}\n{found.summary}")
    if loaded.environment.grants != _rival_of(loaded).environment.grants:
        say('Both ran with only the grants that both have. Even out their "grants" in evals/models.json.')
    return Done(watch=[path], problem=found.problem)


def _rival_of(loaded: LoadedSkill) -> LoadedSkill:
    session, slug = loaded.session, loaded.session.options.rival
    if not slug or slug == loaded.indexed.slug:
        raise UserError(f"name the other skill: doit versus:{loaded.indexed.slug} rival=SLUG")
    if slug not in session.registry:
        raise UserError(f"rival={slug}: no such skill{did_you_mean(slug, session.registry)}")
    return session.load(slug)


def _contender(loaded: LoadedSkill, other: LoadedSkill, scheduler: Scheduler) -> Contender:
    """Each skill meets the other's cases, and neither may reach what only the other was granted."""
    ours, theirs = loaded.environment, other.environment
    shared = Grants(
        network=ours.grants.network and theirs.grants.network,
        env=tuple(name for name in ours.grants.env if name in theirs.grants.env),
        paths=tuple(path for path in ours.grants.paths if path in theirs.grants.paths),
        install=ours.grants.install,
    )
    environment = ours if ours.grants == theirs.grants else replace(ours, grants=shared)
    environment = replace(environment, fetched=ours.fetched or theirs.fetched)
    harness = dataclasses.replace(loaded.harness(scheduler), environment=environment)
    return Contender(loaded.indexed.slug, loaded.skill, loaded.cases, harness)
