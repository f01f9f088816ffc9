"""The leaderboard's rows as its script gets them: every number already ranked, formatted and placed.

Records are sent as arrays, since field names would be a third of the page.
"""

from collections.abc import Sequence
from urllib.parse import quote

from msgspec import Struct

from skilleval.analysis.benchmark import ModelResult, Row
from skilleval.analysis.numbers import counted, listed
from skilleval.analysis.ranking import Standing, standings
from skilleval.analysis.score import verdict_for
from skilleval.project.terminal import visible
from skilleval.reports.addresses import badge_path, report_path
from skilleval.reports.axis import Axis
from skilleval.reports.formatting import excerpt, percent, points, sentence, signed, span, times
from skilleval.reports.glossary import VERDICT_COLOURS, verdict_or_why_not

_LONGEST_DESCRIPTION = 200
_LONGEST_CAUSE = 500


class Figures(Struct, frozen=True, array_like=True):
    tie: str
    score: str
    verdict: str
    delta: str
    interval: str
    evidence: str
    tokens: str
    time: str
    rates: str


class Reading(Struct, frozen=True, array_like=True):
    """A skill's result on one model or on all."""

    rank: int | None
    score: float | None
    delta: float | None
    overhead: float | None
    plot: list[float]
    """Where the interval starts, the point lies and the interval ends, in percent of the axis."""
    shown: Figures


class Wording(Struct, frozen=True, array_like=True, kw_only=True):
    description: str = ""
    variant: str = ""
    bundle: str = ""
    members: str = ""
    trigger: str = ""
    quality: str = ""
    value: str = ""
    efficiency: str = ""
    capped: str = ""
    lowest: str = ""
    harm: str = ""
    about: str = ""
    status: str = ""
    cause: str = ""


class Listing(Struct, frozen=True, array_like=True):
    slug: str
    name: str
    category: str
    folder: str
    flags: tuple[str, ...]
    report: str
    badge: str
    trigger: float | None
    parts: list[int]
    """Quality, value and efficiency, each in percent of its most."""
    recommendation: int
    """Its place among the page's recommendations, of which few differ."""
    overall: Reading
    models: list[Reading | None]
    """In the order of the page's models."""
    shown: Wording


def script_data(rows: Sequence[Row], models: Sequence[str], axis: Axis) -> dict[str, object]:
    overall, by_model = standings(rows), {model: standings(rows, model) for model in models}
    paired = {row.slug for row in rows if row.variant != "original"}
    sentences = {text: place for place, text in enumerate(dict.fromkeys(row.recommendation for row in rows))}

    def listing(row: Row) -> Listing:
        key = row.slug, row.variant
        parts = [(row.parts.quality, 5), (row.parts.value, 3), (row.parts.efficiency, 2)] if row.parts else []
        return Listing(
            visible(row.slug),
            visible(_opening(row.name)),
            visible(row.category),
            visible(row.group),
            row.flags,
            quote(report_path(row)),
            quote(badge_path(row)),
            row.trigger_accuracy,
            [round(100 * part / most) for part, most in parts],
            sentences[row.recommendation],
            _reading(row, row, overall.get(key), axis),
            [
                _reading(row, row.models[m], by_model[m].get(key), axis) if m in row.models else None
                for m in models
            ],
            _wording(row, row.slug in paired),
        )

    return {
        "fields": {kind.__name__: kind.__struct_fields__ for kind in (Listing, Reading, Figures, Wording)},
        "listings": list(map(listing, rows)),
        "models": list(map(visible, models)),
        "recommendations": list(map(visible, sentences)),
    }


def _opening(text: str) -> str:
    return text if len(text) <= _LONGEST_DESCRIPTION else f"{text[:_LONGEST_DESCRIPTION]}…"


def _wording(row: Row, is_paired: bool) -> Wording:
    texts = {"description": _opening(row.description), "variant": row.variant if is_paired else ""}
    if row.members:
        texts["bundle"] = f"bundle of {len(row.members)}"
        texts["members"] = _opening(f"Measured together: {listed([*row.members])}.")
    texts |= _ranked_wording(row) if row.rank else _unranked_wording(row)
    return Wording(**{name: visible(text) for name, text in texts.items()})


def _unranked_wording(row: Row) -> dict[str, str]:
    is_counted = row.group and row.status == "complete"
    cause = f"It counts toward the overall gain of {row.group}" if is_counted else row.cause or ""
    return {"status": verdict_or_why_not(row), "cause": sentence(excerpt(cause, _LONGEST_CAUSE))}


def _ranked_wording(row: Row) -> dict[str, str]:
    facts = [
        row.name if row.name != row.slug else "",
        row.category,
        counted(row.case_count, "case"),
        row.date,
    ]
    shown = {"trigger": percent(row.trigger_accuracy)}
    if parts := row.parts:
        facts.append(parts.cap)
        shown |= {part: points(getattr(parts, part)) for part in ("quality", "value", "efficiency")}
        shown["capped"] = "capped" if parts.cap else ""
    lowest = min((result.score for result in row.models.values()), default=row.score)
    if points(lowest) != points(row.score):
        shown["lowest"] = f"lowest model {points(lowest)}"
    hurt = [model.rpartition("/")[2] for model, result in row.models.items() if result.evidence == "hurts"]
    if hurt and row.evidence != "hurts":
        shown["harm"] = f"hurts on {listed(hurt)}"
    return shown | {"about": " · ".join(_opening(fact) for fact in facts if fact)}


def _reading(row: Row, result: Row | ModelResult, standing: Standing | None, axis: Axis) -> Reading:
    low, high = result.interval or (0, 0)
    ratios = [ratio for ratio in (result.token_ratio, result.time_ratio) if ratio is not None]
    word, is_measured = verdict_or_why_not(row), row.status == "complete"
    shown = Figures(
        tie=f"tied {standing.first}–{standing.last}" if standing and standing.first < standing.last else "",
        score=points(result.score),
        verdict=verdict_for(result.score or 0) if word in VERDICT_COLOURS else word,
        delta=signed(result.delta) if is_measured else "",
        interval=span(result.interval) if is_measured else "",
        evidence=(is_measured and result.evidence) or "",
        tokens=times(result.token_ratio),
        time=times(result.time_ratio),
        rates=_rates(result) if isinstance(result, ModelResult) else "",
    )
    plot = [axis.at(value) for value in (low, result.delta or 0, high)]
    rank = standing.rank if standing else None
    return Reading(rank, result.score, result.delta, max(ratios, default=None), plot, shown)


def _rates(result: ModelResult) -> str:
    return f"{percent(result.with_skill)} with, {percent(result.without_skill)} without"
