"""The settings that a skill's steps depend on: every one, but for those named here.

A setting that is added thus counts by itself. Depending on too much costs no money, since the store's
keys decide what is paid for.
"""

import shutil
import time
from functools import cache

from msgspec import Struct
from msgspec.structs import asdict

from skilleval.execution.sandbox.machine_state import machine_state
from skilleval.pipeline.session import Session
from skilleval.pipeline.skill_index import IndexedSkill
from skilleval.project.files import digest_value
from skilleval.project.options import Options
from skilleval.project.settings import Settings

_PACE_AND_MONEY = {
    *("concurrency", "requests_per_minute", "tokens_per_minute", "timeout_seconds", "scheduler", "shard"),
    *("max_attempts", "max_outage_seconds", "max_cost_usd", "budget", "offline"),
}
_OF_ONE_TARGET = {"gate", "improve", "rounds", "force", "again", "reflect", "plan_for", "rival", "rerun"}
_TAKEN_BY_SKILL = {"grants", "model_settings", "model"}
_LEFT_OUT = _PACE_AND_MONEY | _OF_ONE_TARGET | _TAKEN_BY_SKILL


def short_digest(value: object) -> str:
    return digest_value(value)[:8]


def _given(record: Struct, defaults: Struct) -> dict[str, object]:
    values = asdict(record).items()
    return {
        name: value for name, value in values if name not in _LEFT_OUT and value != getattr(defaults, name)
    }


class StepSettings:
    """Digests, under names that `doit info` can print."""

    def __init__(self, session: Session) -> None:
        self._session, settings = session, session.settings
        given = _given(settings, Settings()) | _given(session.options, Options())
        given["the sandbox"] = [bool(shutil.which(name)) for name in ("bwrap", "podman", "docker")]
        if session.against_commit:
            given["against"] = [session.options.against, session.against_commit]
        self._shared = {name: short_digest(value) for name, value in given.items()}
        self._models = cache(self._digest_of_models)

    def of(self, skill: IndexedSkill) -> dict[str, object]:
        session, settings = self._session, self._session.settings
        models = [*session.models_of(skill), session.judge_of(skill)]
        names = [model.name for model in models if model]
        names += filter(None, (settings.default_model, settings.improvement_model, settings.user_model))
        grants = settings.grants_of(skill.slug, skill.entry.group)
        return {
            **self._shared,
            "a program or library": machine_state(settings.sandbox, grants)[:8],
            "a model's settings": self._models(*names),
            "its registry entry or grants": short_digest([skill.origin, grants]),
        } | ({"rerun": time.time()} if skill.slug in session.options.rerun else {})

    def _digest_of_models(self, *names: str) -> str:
        described = []
        for model in map(self._session.model, names):
            described.append({name: value for name, value in asdict(model).items() if name not in _LEFT_OUT})
            if model.is_program:
                from skilleval.execution.run_job import executor_for

                described.append({"version": executor_for(model).version(model)})
        return short_digest(described)
