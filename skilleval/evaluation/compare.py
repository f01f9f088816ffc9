"""`compare.json`: blind pairwise judging of the skill's outputs against another arm's."""

from typing import Literal

from msgspec import Struct

from skilleval.analysis.benchmark import Evidence, Interval
from skilleval.project.records import FORMAT
from skilleval.scheduling.jobs import Failure


class Pair(Struct, frozen=True):
    case: str
    model: str
    repeat: int
    outcome: Literal["win", "tie", "loss"]
    """For the skill."""
    flipped: bool = False
    """Whether the judge's choice changed with the order, which counts as a tie."""
    reason: str = ""


class Comparison(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    other: str
    """The arm compared against: `old_skill` or `without_skill`."""
    judge_model: str
    skill_fingerprint: str = ""
    wins: int = 0
    ties: int = 0
    losses: int = 0
    flips: int = 0
    """Of the ties."""
    distinct_pairs: int = 0
    """What the interval rests on."""
    win_rate: float | None = None
    """A tie counts half, so 0.5 is no preference."""
    interval: Interval = (0.0, 1.0)
    evidence: Evidence = "inconclusive"
    errors: int = 0
    """Pairs with no result, which are left out."""
    failure: Failure | None = None
    """The first of them."""
    summary: str = ""
    pairs: tuple[Pair, ...] = ()
