"""What every check shares."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from skilleval.execution.records import Obstacle
from skilleval.grading.verdicts import Attempt, Verdict
from skilleval.suites.values import as_keyword, excerpt

CHECKS: dict[str, type["TypedCheck"]] = {}
"""By kind: the class `ContainsAny` grades the kind `contains_any`."""
_MOST_LISTED = 8


class TypedCheck(Struct, frozen=True):
    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not cls.__name__.startswith("_"):
            CHECKS[as_keyword(cls.__name__)] = cls

    def grade(self, attempt: Attempt) -> Verdict:
        raise NotImplementedError


class Decided(Exception):
    """Ends a check early, where what it would look at is not there."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.evidence)
        self.verdict = verdict


def blocked(obstacle: Obstacle) -> Verdict:
    return Verdict(None, f"Not measurable: {obstacle.detail}. To measure it, {obstacle.cure}.", "blocked")


def listed(names: Iterable[str]) -> str:
    """A few names in quotes, for evidence."""
    shown = [f'"{excerpt(name)}"' for name in names]
    more = f" and {len(shown) - _MOST_LISTED} more" if len(shown) > _MOST_LISTED else ""
    return ", ".join(shown[:_MOST_LISTED]) + more if shown else "none"
