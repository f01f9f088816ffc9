"""What a check or a judge says of one assertion on one run."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

_MOST_LISTED = 8
_LONGEST_QUOTED = 60

VerdictState = Literal[
    "graded",
    "blocked",  # the environment made it impossible
    "ungraded",  # nothing could decide it, and trying again would not help
    "error",  # the next build tries again
]


class Verdict(Struct, frozen=True):
    passed: bool | None
    """None unless graded."""
    evidence: str
    """Why; with no verdict, what was lacking and the cure."""
    state: VerdictState = "graded"
    quote: str = ""
    score: float | None = None
    """Part marks from 0 to 1, which a pass rate counts in place of `passed`."""
    needs_skill: bool | None = None
    """The judge's word on whether the assertion asks only that the skill be used. None if it gave none."""

    def negated(self) -> "Verdict":
        if self.passed is None:
            return self
        return replace(self, passed=not self.passed, score=None if self.score is None else 1 - self.score)


class Decided(Exception):
    """Ends a check early, where what it would look at is not there. Negation leaves this verdict as it is."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.evidence)
        self.verdict = verdict


def listed(texts: Iterable[str]) -> str:
    """A few names or passages in quotes, for evidence."""
    lines = [" ".join(text[:1000].split()) or text[:1000] for text in texts]
    shown = [
        f'"{line}"' if len(line) <= _LONGEST_QUOTED else f'"{line[: _LONGEST_QUOTED - 1]}…"' for line in lines
    ]
    more = f" and {len(shown) - _MOST_LISTED} more" if len(shown) > _MOST_LISTED else ""
    return ", ".join(shown[:_MOST_LISTED]) + more if shown else "none"
