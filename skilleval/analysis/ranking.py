"""The order of the leaderboard, and which neighbours in it are tied."""

from collections.abc import Sequence
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from skilleval.analysis.benchmark import Evidence, Row, Status
from skilleval.analysis.numbers import tidy
from skilleval.analysis.score import Overhead, score_parts

FEWEST_RANKED_CASES = 3
RANK_EXPLAINED = (
    "Skills that help come first, then the inconclusive, then those that hurt. Within each, they are in "
    "order of score, which counts the pass rate and the cost as well as the gain; with several models, "
    "the worst model's score counts for half. A skill is tied with the first of its group while chance "
    "alone could have put that one ahead."
)
_BY_EVIDENCE: tuple[Evidence | None, ...] = ("helps", "inconclusive", "hurts", None)


class Standing(Struct, frozen=True):
    rank: int
    first: int
    last: int
    """The ranks that it is tied with, from `first` to `last`. All of them have the same two."""


def has_rank(row: Row) -> bool:
    return row.status == "complete" and row.score is not None and row.case_count >= FEWEST_RANKED_CASES


def rank(rows: Sequence[Row]) -> list[Row]:
    """The rows in order, ranked ones first and numbered from 1. The order given plays no part."""
    ranked = sorted(filter(has_rank, rows), key=_order)
    unranked = sorted(
        (row for row in rows if not has_rank(row)),
        key=lambda row: (get_args(Status).index(row.status), _order(row)),
    )
    return [
        *(replace(row, rank=place) for place, row in enumerate(ranked, 1)),
        *(replace(row, rank=None) for row in unranked),
    ]


def standings(rows: Sequence[Row], model: str | None = None) -> dict[tuple[str, str], Standing]:
    """By slug and variant, best first. With `model`, as if that were the only one."""
    seen = [_on_model(row, model) for row in rows if model in row.models] if model else rows
    groups: list[list[Row]] = []
    for row in sorted(filter(has_rank, seen), key=_order):
        if groups and _is_tied(groups[-1][0], row):
            groups[-1].append(row)
        else:
            groups.append([row])
    found: dict[tuple[str, str], Standing] = {}
    for group in groups:
        first, last = len(found) + 1, len(found) + len(group)
        found |= {(row.slug, row.variant): Standing(n, first, last) for n, row in enumerate(group, first)}
    return found


def _on_model(row: Row, model: str) -> Row:
    result = row.models[model]
    own = {name: getattr(result, name) for name in ("score", "delta", "interval", "evidence", "with_skill")}
    return replace(row, models={model: result}, **own)


def _merit(row: Row) -> float:
    score = row.score or 0.0
    return tidy((score + min((model.score for model in row.models.values()), default=score)) / 2)


def _order(row: Row) -> tuple[int, float, float, str, bool]:
    evidence = _BY_EVIDENCE.index(row.evidence)
    return evidence, -_merit(row), -(row.delta or 0.0), row.slug, row.variant != "original"


def _is_tied(leader: Row, row: Row) -> bool:
    return row.evidence == leader.evidence and _merit(row) >= _merit(leader) - _points_of_chance(leader)


def _points_of_chance(row: Row) -> float:
    """What its score would lose if its gain were the low end of its interval."""
    if row.delta is None or row.interval is None:
        return 0.0
    rate, low = row.with_skill or 0.0, row.interval[0]
    at_worst = score_parts(rate - (row.delta - low), low, Overhead())
    return score_parts(rate, row.delta, Overhead()).uncapped - at_worst.uncapped
