"""Which model stands behind a name."""

from functools import cache
from typing import TYPE_CHECKING

import msgspec

from skilleval.models.chat import Model
from skilleval.project.model_settings import ModelSettings
from skilleval.scheduling.jobs import JobError

if TYPE_CHECKING:
    from skilleval.models.hosted import HostedModel
    from skilleval.models.local.model import LocalModel


def model_for(settings: ModelSettings) -> Model:
    if settings.is_program:
        raise JobError("unavailable", _only_executes(settings))
    return _model(msgspec.json.encode(settings))


def why_unavailable(settings: ModelSettings) -> str | None:
    """Why this model cannot be asked anything, as far as can be told with no call."""
    if settings.is_program:
        return _only_executes(settings)
    return _model(msgspec.json.encode(settings)).why_unavailable()


def context_size(settings: ModelSettings) -> int | None:
    if settings.is_program:
        return settings.context_tokens
    return _model(msgspec.json.encode(settings)).context_size()


def _only_executes(settings: ModelSettings) -> str:
    return f"{settings.name}: a program can only execute cases; name a model for this role"


@cache
def _model(encoded_settings: bytes) -> "HostedModel | LocalModel":
    """One model for each set of settings, which come as JSON because a dict in them has no hash."""
    settings = msgspec.json.decode(encoded_settings, type=ModelSettings)
    if settings.is_local:
        from skilleval.models.local.model import LocalModel

        return LocalModel(settings)
    from skilleval.models.hosted import HostedModel

    return HostedModel(settings)
