"""`leaderboard/index.html`. Its script is handed every number as it is to be shown."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args
from urllib.parse import quote

from msgspec import Struct

from skilleval.analysis.benchmark import Evidence, ModelResult, Row
from skilleval.analysis.numbers import counted
from skilleval.analysis.score import verdict_for
from skilleval.project.terminal import visible
from skilleval.reports.addresses import badge_path, report_path
from skilleval.reports.axis import Axis, delta_axis
from skilleval.reports.formatting import excerpt, percent, points, sentence, signed, span, times
from skilleval.reports.glossary import FLAG_MEANINGS, VERDICT_COLOURS, why_unranked
from skilleval.reports.page import render_page
from skilleval.reports.ties import tied_spans

_LONGEST_DESCRIPTION = 200
_LONGEST_CAUSE = 500


class Figures(Struct, frozen=True, array_like=True):
    score: str
    verdict: str
    delta: str
    interval: str
    evidence: str
    tokens: str
    time: str
    rates: str


class Reading(Struct, frozen=True, array_like=True):
    """A skill's result on one model or on all. Sent as an array: field names would be a third of the page."""

    score: float | None
    delta: float | None
    overhead: float | None
    plot: list[float]
    """Where the interval starts, the point lies and the interval ends, in percent of the axis."""
    shown: Figures


class Entry(Struct, frozen=True):
    slug: str
    name: str
    category: str
    flags: tuple[str, ...]
    report: str
    badge: str
    rank: int | None
    trigger: float | None
    parts: list[int]
    """Quality, value and efficiency, each in percent of its most."""
    overall: Reading
    models: list[Reading | None]
    """In the order of the page's models."""
    shown: dict[str, str]


def render_leaderboard(rows: Sequence[Row], version: str) -> str:
    ranked = [row for row in rows if row.rank]
    models = sorted({model for row in ranked for model in row.models})
    results: list[Row | ModelResult] = [*ranked, *(each for row in ranked for each in row.models.values())]
    axis = delta_axis(result.interval for result in results if result.interval)
    spans = tied_spans([row.interval or (0, 0) for row in ranked])
    ties = {
        row.rank: f"tied {ranked[first].rank}–{ranked[last].rank}"
        for row, (first, last) in zip(ranked, spans, strict=True)
        if first < last
    }
    originals = [row for row in rows if row.variant == "original"]
    counts = Counter(row.evidence if row.rank else None for row in originals)
    paired = {row.slug for row in rows if row.variant != "original"}
    data = {
        "skills": [_entry(row, ties.get(row.rank, ""), row.slug in paired, models, axis) for row in rows],
        "models": [visible(model) for model in models],
        "figures": Figures.__struct_fields__,
        "verdicts": list(VERDICT_COLOURS),
        "flagMeanings": FLAG_MEANINGS,
    }
    return render_page(
        "leaderboard",
        data,
        version=version,
        axis=axis,
        models=models,
        verdicts=VERDICT_COLOURS,
        categories=sorted({row.category for row in rows if row.category}),
        flags=sorted({flag for row in rows for flag in row.flags}),
        date=max((row.date or "" for row in rows), default=""),
        total=len(originals),
        ranked_count=len(ranked),
        unranked_count=counts[None],
        evidence_counts={evidence: counts[evidence] for evidence in get_args(Evidence)},
    )


def _entry(row: Row, tie: str, is_paired: bool, models: Sequence[str], axis: Axis) -> Entry:
    parts = [(row.parts.quality, 5), (row.parts.value, 3), (row.parts.efficiency, 2)] if row.parts else []
    shown = {
        "description": _opening(row.description),
        "variant": row.variant if is_paired else "",
        **(_standing(row, tie) if row.rank else _cause(row)),
    }
    return Entry(
        slug=visible(row.slug),
        name=visible(_opening(row.name)),
        category=visible(row.category),
        flags=row.flags,
        report=quote(report_path(row)),
        badge=quote(badge_path(row)),
        rank=row.rank,
        trigger=row.trigger_accuracy,
        parts=[round(100 * part / most) for part, most in parts],
        overall=_reading(row, axis),
        models=[_reading(row.models[model], axis) if model in row.models else None for model in models],
        shown={name: visible(text) for name, text in shown.items() if text},
    )


def _opening(text: str) -> str:
    return text if len(text) <= _LONGEST_DESCRIPTION else f"{text[:_LONGEST_DESCRIPTION]}…"


def _standing(row: Row, tie: str) -> dict[str, str]:
    facts = [
        row.name if row.name != row.slug else "",
        row.category,
        counted(row.case_count, "case"),
        row.date,
    ]
    shown = {"rank": str(row.rank), "tie": tie, "trigger": percent(row.trigger_accuracy)}
    if parts := row.parts:
        facts.append(parts.cap)
        shown |= {part: points(getattr(parts, part)) for part in ("quality", "value", "efficiency")}
        shown["capped"] = "capped" if parts.cap else ""
    return shown | {"about": " · ".join(_opening(fact) for fact in facts if fact)}


def _cause(row: Row) -> dict[str, str]:
    return {"status": why_unranked(row), "cause": sentence(excerpt(row.cause or "", _LONGEST_CAUSE))}


def _reading(result: Row | ModelResult, axis: Axis) -> Reading:
    low, high = result.interval or (0, 0)
    ratios = [ratio for ratio in (result.token_ratio, result.time_ratio) if ratio is not None]
    shown = Figures(
        score=points(result.score),
        verdict="" if result.score is None else verdict_for(result.score),
        delta=signed(result.delta),
        interval=span(result.interval),
        evidence=result.evidence or "",
        tokens=times(result.token_ratio),
        time=times(result.time_ratio),
        rates=_rates(result) if isinstance(result, ModelResult) else "",
    )
    plot = [axis.at(value) for value in (low, result.delta or 0, high)]
    return Reading(result.score, result.delta, max(ratios, default=None), plot, shown)


def _rates(result: ModelResult) -> str:
    return f"{percent(result.with_skill)} with, {percent(result.without_skill)} without"
