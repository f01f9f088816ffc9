"""The settings that a skill's results depend on, as digests under names that `doit info` can print."""

import shutil

from skilleval.pipeline.session import Session
from skilleval.pipeline.skill_index import IndexedSkill
from skilleval.project.files import digest_value
from skilleval.project.model_settings import ModelSettings

_PACING = ("concurrency", "requests_per_minute", "timeout_seconds")


def short_digest(value: object) -> str:
    return digest_value(value)[:12]


def _program_version(model: ModelSettings) -> str:
    from skilleval.execution.run_job import executor_for

    return executor_for(model).version(model)


class Configs:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._models: dict[str, str] = {}
        settings, options = session.settings, session.options
        has_sandbox = shutil.which(
            "bwrap" if settings.sandbox in ("auto", "bubblewrap") else settings.sandbox
        )
        self._runs = {
            "repeats": short_digest([settings.repeats, settings.max_repeats, options.screen]),
            "the arms": short_digest([settings.placebo, session.against_commit]),
            "max_cases": options.max_cases,
            "limits or sandbox": short_digest(
                [settings.limits, settings.sandbox, settings.sandbox_image, bool(has_sandbox)]
            ),
        }
        self._fallback = self.model(settings.stand_in())

    def model(self, model: ModelSettings | None) -> str:
        if model is None:
            return ""
        if model.name not in self._models:
            shaping = [getattr(model, name) for name in model.__struct_fields__ if name not in _PACING]
            self._models[model.name] = short_digest(
                [shaping, _program_version(model) if model.is_program else None]
            )
        return self._models[model.name]

    def entry(self, indexed: IndexedSkill) -> dict[str, object]:
        entry, grants = indexed.entry, self._session.settings.grants.get(indexed.slug)
        described = [
            entry.source,
            entry.designed_cases,
            entry.tier,
            entry.problem,
            grants,
            indexed.facts.readable,
        ]
        return {"its registry entry or grants": short_digest(described)}

    def runs(self, indexed: IndexedSkill) -> dict[str, object]:
        judge = (
            self.model(self._session.judge_of(indexed)) + self._fallback
            if self._session.options.judge
            else None
        )
        return {**self.entry(indexed), **self._runs, "the judge": judge}

    def evaluation(self, indexed: IndexedSkill) -> dict[str, object]:
        """For a task that runs the skill on all its models."""
        return self.runs(indexed) | {
            "the models": " ".join(map(self.model, self._session.models_of(indexed)))
        }
