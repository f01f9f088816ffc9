"""The order of the leaderboard."""

from collections.abc import Sequence
from typing import get_args

from msgspec.structs import replace

from skilleval.analysis.benchmark import Evidence, Row, Status
from skilleval.analysis.numbers import tidy

FEWEST_RANKED_CASES = 3
_BY_EVIDENCE: tuple[Evidence | None, ...] = ("helps", "inconclusive", "hurts", None)


def rank(rows: Sequence[Row]) -> list[Row]:
    """The rows in order, ranked ones first and numbered from 1. The order given plays no part."""
    ranked = sorted(filter(_has_rank, rows), key=_standing)
    unranked = sorted(
        (row for row in rows if not _has_rank(row)),
        key=lambda row: (get_args(Status).index(row.status), _standing(row)),
    )
    return [
        *(replace(row, rank=place) for place, row in enumerate(ranked, 1)),
        *(replace(row, rank=None) for row in unranked),
    ]


def _has_rank(row: Row) -> bool:
    return row.status == "complete" and row.score is not None and row.case_count >= FEWEST_RANKED_CASES


def _standing(row: Row) -> tuple[int, float, float, str, bool]:
    score = row.score or 0.0
    lowest = min((model.score for model in row.models.values()), default=score)
    merit = tidy((score + lowest) / 2)
    return _BY_EVIDENCE.index(row.evidence), -merit, -(row.delta or 0.0), row.slug, row.variant != "original"
