"""The variables of one build, such as `repeats=5`."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from skilleval.project.errors import UserError, did_you_mean
from skilleval.project.settings import Settings


class Options(Struct, frozen=True):
    """None leaves the choice to models.json."""

    model: tuple[str, ...] = ()
    """Replaces the execution models, those that a skill names too."""
    repeats: int | Literal["auto"] | None = None
    budget: float | None = None
    placebo: bool | None = None
    concurrency: int | None = None
    rounds: int | None = None
    offline: bool = False
    judge: bool = True
    triggers: bool = True
    screen: bool = False
    force: bool = False
    again: bool = False
    reflect: bool = False
    max_cases: int | None = None
    against: str | None = None
    shard: tuple[int, int] | None = None
    scheduler: str | None = None
    cases: tuple[str, ...] = ()
    rerun: tuple[str, ...] = ()
    rival: str | None = None
    plan_for: str = "leaderboard"
    """Written `for=`."""

    def applied_to(self, settings: Settings) -> Settings:
        given: dict[str, Any] = {
            "repeats": self.repeats,
            "max_cost_usd": self.budget,
            "placebo": self.placebo,
            "concurrency": self.concurrency,
            "improve": self.rounds and replace(settings.improve, rounds=self.rounds),
        }
        if self.model:
            settings = settings.running_on(self.model)
        settings = replace(settings, **{name: value for name, value in given.items() if value is not None})
        return replace(settings, max_cost_usd=None) if self.unlimited else settings

    @property
    def unlimited(self) -> bool:
        return self.budget == math.inf


def _switch(text: str) -> bool:
    if text.lower() not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise ValueError("1 or 0")
    return text.lower() in ("1", "true", "yes", "on")


def _count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,6}", text) or int(text) < 1:
        raise ValueError("a whole number from 1")
    return int(text)


def _repeats(text: str) -> int | str:
    try:
        return text if text == "auto" else _count(text)
    except ValueError as error:
        raise ValueError(f"{error}, or auto") from error


def _dollars(text: str) -> float:
    if text == "unlimited":
        return math.inf
    try:
        amount = float(text.removeprefix("$"))
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise ValueError("an amount in US dollars, such as 5 or 0.50, or unlimited")
    return amount


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch("([0-9]+)/([0-9]+)", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ValueError("I/N with I from 1 to N, such as 1/4")
    return int(found[1]), int(found[2])


def _name(text: str) -> str:
    if not text:
        raise ValueError("a value")
    return text


def _names(text: str) -> tuple[str, ...]:
    return tuple(_name(name.strip()) for name in text.split(","))


_PARSERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(
        ("placebo", "offline", "judge", "triggers", "screen", "force", "again", "reflect"), _switch
    ),
    **dict.fromkeys(("concurrency", "rounds", "max_cases"), _count),
    **dict.fromkeys(("against", "scheduler", "rival", "for"), _name),
    **dict.fromkeys(("model", "cases", "rerun"), _names),
    "repeats": _repeats,
    "budget": _dollars,
    "shard": _shard,
}


def parse_options(variables: Mapping[str, str]) -> Options:
    values = {}
    for name, text in variables.items():
        if name not in _PARSERS:
            raise UserError(f'no variable "{name}"{did_you_mean(name, _PARSERS)}')
        try:
            values["plan_for" if name == "for" else name] = _PARSERS[name](text.strip())
        except ValueError as error:
            raise UserError(f"{name}={text}: give {error}") from error
    if values.get("rerun") and values.get("offline"):
        raise UserError("rerun= buys runs again, and offline=1 buys nothing: give one of them")
    return Options(**values)
