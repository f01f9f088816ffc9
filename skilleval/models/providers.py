"""Which model stands behind a name."""

import os
import pkgutil
from dataclasses import dataclass
from functools import cache

import msgspec

from skilleval.models.chat import ChatReply, ChatRequest, Model
from skilleval.project.files import digest_bytes
from skilleval.project.model_settings import ModelSettings
from skilleval.project.secrets import redact_bytes
from skilleval.scheduling.jobs import JobError, Meter, keep_step, recall_step


@dataclass(frozen=True)
class JournaledModel:
    """Keeps each reply in the job's journal. A resumed job that asks the same gets it back, unpaid."""

    settings: ModelSettings

    def complete(self, request: ChatRequest, meter: Meter) -> ChatReply:
        # The journal holds no credential, so a resumed job asks with each one masked.
        asked = redact_bytes(msgspec.json.encode(request), [self.settings.api_key_env])
        step = f"{self.settings.name} replied to {digest_bytes(asked)}"
        if reply := recall_step(meter, step, ChatReply):
            return reply
        if any(message.images for message in request.messages) and not takes_images(self.settings):
            cure = 'if it does, set "images": true in its model_settings'
            raise JobError("rejected", f"{self.settings.name} is not known to take images; {cure}")
        meter.turn_to(self.settings)
        reply = _model(self.settings).complete(request, meter)
        keep_step(meter, step, reply)
        return reply


def model_for(settings: ModelSettings) -> JournaledModel:
    if settings.only_executes:
        raise JobError("unavailable", _only_executes(settings))
    return JournaledModel(settings)


def why_unavailable(settings: ModelSettings) -> str | None:
    """Why this model cannot be asked anything, as far as can be told with no call."""
    return _only_executes(settings) if settings.only_executes else _model(settings).why_unavailable()


def context_size(settings: ModelSettings) -> int | None:
    """In tokens: as written in models.json, else as listed. None if unknown."""
    return settings.context_tokens if settings.only_executes else _model(settings).context_size()


def takes_images(settings: ModelSettings) -> bool:
    return bool(settings.images) if settings.only_executes else _model(settings).takes_images()


def _only_executes(settings: ModelSettings) -> str:
    return f"{settings.name}: this program can only execute cases; name a model for this role"


def _model(settings: ModelSettings) -> Model:
    words = [settings.name.removeprefix("local/")] if settings.is_local else settings.command
    named_paths = tuple(os.path.abspath(word) for word in words if os.path.exists(word))
    return _model_once(msgspec.json.encode(settings), named_paths)


@cache
def _model_once(encoded_settings: bytes, named_paths: tuple[str, ...]) -> Model:
    """One model for each set of settings and the files that these name, which differ between projects.

    The settings come as JSON because a dict in them has no hash.
    """
    settings = msgspec.json.decode(encoded_settings, type=ModelSettings)
    if settings.is_program:
        # By name, as a plug-in would be, since it lies in a layer above this one.
        cli_model: Model = pkgutil.resolve_name("skilleval.execution.agents.clis.as_model:CliModel")(settings)
        return cli_model
    if settings.is_local:
        from skilleval.models.local.model import LocalModel

        return LocalModel(settings)
    from skilleval.models.hosted import HostedModel

    return HostedModel(settings)
