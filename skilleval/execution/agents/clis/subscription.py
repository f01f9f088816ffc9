"""Running on a subscription: Codex's login file, and waiting for a usage limit to lift."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec

from skilleval.models.retries import with_retries
from skilleval.project.model_settings import ModelSettings
from skilleval.project.terminal import warn
from skilleval.scheduling.jobs import JobError, Meter

T = TypeVar("T")

# Enough for a limit on five hours' use. One on a week's is not waited for.
_LONGEST_PAUSE_SECONDS = 6 * 3600
_NEXT_TRY_SECONDS = 600
_LEAST_PAUSE_SECONDS = 60
_paused_until: dict[str, float] = {}


class UsageLimitError(JobError):
    def __init__(self, message: str, resets_at: float | None) -> None:
        super().__init__("outage", message)
        self.resets_at = resets_at


class _Login(msgspec.Struct):
    tokens: dict[str, str | None]


def with_pauses(attempt: Callable[[], T], model: ModelSettings, meter: Meter) -> T:
    """Like `with_retries`, but a usage limit holds back every job of the model until it lifts."""
    paused = 0.0
    while True:
        if (pause := (until := _paused_until.get(model.name, 0)) - time.time()) > 0:
            if (paused := paused + pause) > _LONGEST_PAUSE_SECONDS:
                raise JobError(
                    "outage", f"{model.name}: its usage limit is reached; build again after {_when(until)}"
                )
            meter.sleep(pause)
        try:
            result = with_retries(attempt, meter)
        except UsageLimitError as error:
            _pause(model, error)
        else:
            _paused_until.pop(model.name, None)
            return result


def login_file(model: ModelSettings) -> Path | None:
    return Path(os.path.expanduser(model.login)).resolve() if isinstance(model.login, str) else None


def login_secrets(model: ModelSettings) -> list[str]:
    """Empty if the file is missing or holds no login."""
    try:
        content = path.read_bytes() if (path := login_file(model)) else b""
        tokens = msgspec.json.decode(content, type=_Login).tokens
    except (OSError, msgspec.DecodeError):
        return []
    return [token for name, token in tokens.items() if token and name.endswith("_token")]


def _pause(model: ModelSettings, error: UsageLimitError) -> None:
    now = time.time()
    until = max(error.resets_at or now + _NEXT_TRY_SECONDS, now + _LEAST_PAUSE_SECONDS)
    if _paused_until.get(model.name, 0) <= now and until - now <= _LONGEST_PAUSE_SECONDS:
        warn(f"{error}. Paused until {_when(until)}; Ctrl-C stops, and keeps what is finished.")
    _paused_until[model.name] = until


def _when(moment: float) -> str:
    return time.strftime("%a %H:%M", time.localtime(moment))
