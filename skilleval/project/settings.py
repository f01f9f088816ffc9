"""`evals/models.json`: model roles and run settings."""

import os
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from skilleval.project.documents import read_document
from skilleval.project.errors import UserError
from skilleval.project.model_settings import PROVIDER_DEFAULTS, ModelSettings
from skilleval.project.paths import Project, model_slug
from skilleval.project.records import FORMAT
from skilleval.project.sandbox_settings import Ceilings, Grants, Limits
from skilleval.project.setting_types import Amount, Count, Name, Share
from skilleval.project.validation import validated

LOCAL_MODEL = "local/HuggingFaceTB/SmolLM2-360M-Instruct"


class GateSettings(Struct, frozen=True, forbid_unknown_fields=True):
    min_score: Annotated[float, Meta(ge=0, le=10)] | None = None
    min_trigger_accuracy: Share = 0.8
    allow_unmeasurable: tuple[Name, ...] = ()
    """Slugs of skills whose edits pass although they could not be measured."""


class ImproveSettings(Struct, frozen=True, forbid_unknown_fields=True):
    rounds: Count = 4
    candidates: Count = 3
    """Proposed in each round."""
    max_runs: Count | None = None
    """The most runs of an attempt, beyond the skill's own evaluation."""
    max_regressions: Annotated[int, Meta(ge=0)] = 0
    """How many single assertions a rewrite may make worse."""
    saving_margin: Share = 0.2
    """A cut passes as a saving if a loss of this much pass rate is ruled out."""


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    execution_models: tuple[Name, ...] = ()
    default_execution_model: Name | None = None
    judge_model: Name | None = None
    improvement_model: Name | None = None
    user_model: Name | None = None
    """Plays a case's `user`. The judge, by default."""
    repeats: Count | Literal["auto"] = 3
    max_repeats: Count = 12
    trigger_repeats: Count = 3
    trigger_neighbours: Literal["any", "similar"] = "any"
    """Which other skills stand beside a skill in its trigger test."""
    concurrency: Count = 16
    max_attempts: Count = 5
    max_outage_seconds: Amount = 300.0
    """How long a provider that has answered before may fail before it is given up on."""
    placebo: bool = False
    max_cost_usd: Amount | None = None
    model_settings: dict[str, dict[str, Any]] = {}
    """As written, so that a value left out can take its provider's default."""
    limits: Limits = Limits()
    limit_ceilings: Ceilings = Ceilings()
    sandbox: Literal["auto", "bubblewrap", "docker", "podman", "none"] = "auto"
    sandbox_image: str | None = None
    grants: dict[str, Grants] = {}
    """By slug, or as `FOLDER/*` for each Harbor task in a folder."""
    gate: GateSettings = GateSettings()
    improve: ImproveSettings = ImproveSettings()
    schema: str | None = field(default=None, name="$schema")
    format: Annotated[int, Meta(le=FORMAT)] = FORMAT

    def grants_of(self, slug: str, group: str | None) -> Grants:
        return self.grants.get(slug) or (self.grants.get(f"{group}/*") if group else None) or Grants()

    def model(self, name: str) -> ModelSettings:
        provider = name.partition("/")[0]
        written = {**PROVIDER_DEFAULTS.get(provider, {}), **self.model_settings.get(name, {}), "name": name}
        model = validated(written, ModelSettings, f'evals/models.json, model_settings "{name}"')
        if model.api_base or model.is_local or model.is_program:
            return model
        # litellm obeys these variables, so they are the endpoint that a result's key has to name.
        prefix = provider.upper()
        endpoint = os.environ.get(f"{prefix}_BASE_URL") or os.environ.get(f"{prefix}_API_BASE")
        return replace(model, api_base=endpoint or None)

    @property
    def default_model(self) -> str:
        return self.default_execution_model or self.execution_models[0]

    @property
    def models_to_run(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.execution_models or (self.default_model,)))

    def stand_in(self) -> ModelSettings | None:
        """The default model, where it is fit for a role that it was not named for."""
        model = self.model(self.default_model)
        return None if model.is_local or model.only_executes else model

    def running_on(self, names: Sequence[str]) -> "Settings":
        """The stand-in judge stays, so that trying a model does not change how runs are graded."""
        default = self.default_model if self.stand_in() else names[0]
        return replace(self, execution_models=tuple(names), default_execution_model=default)

    def improver(self) -> ModelSettings | None:
        return self.model(self.improvement_model) if self.improvement_model else self.stand_in()


def read_settings(project: Project) -> Settings:
    shown = project.relative(project.settings_file)
    if not project.settings_file.exists():
        raise UserError(f"{shown}: no such file; `skilleval init` writes one")
    settings = validated(read_document(project.settings_file, shown), Settings, shown)
    if not (settings.execution_models or settings.default_execution_model):
        raise UserError(f'{shown}: no model to run on; add "execution_models": ["{LOCAL_MODEL}"]')
    folders: dict[str, str] = {}
    for name in settings.models_to_run:
        if (first := folders.setdefault(model_slug(name), name)) != name:
            raise UserError(f'{shown}: "{first}" and "{name}" would share a folder; run them one at a time')
    for name in settings.model_settings:
        settings.model(name)
    return settings
