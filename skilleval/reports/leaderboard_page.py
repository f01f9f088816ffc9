"""`leaderboard/index.html`."""

from collections.abc import Sequence

from skilleval.analysis.benchmark import ModelResult, Row
from skilleval.analysis.overall_gain import GroupGain
from skilleval.analysis.ranking import RANK_EXPLAINED
from skilleval.reports.axis import delta_axis
from skilleval.reports.glossary import DOUBTING_FLAGS, FLAG_MEANINGS, VERDICT_COLOURS
from skilleval.reports.leaderboard_entries import script_data
from skilleval.reports.page import Layout, render_page

_LAYOUT = Layout(
    "leaderboard", ("leaderboard",), ("leaderboard_selection", "leaderboard_rows", "leaderboard")
)


def render_leaderboard(rows: Sequence[Row], version: str, groups: Sequence[GroupGain] = ()) -> str:
    ranked = [row for row in rows if row.rank]
    models = sorted({model for row in rows for model in row.models})
    results: list[Row | ModelResult] = [*ranked, *(each for row in ranked for each in row.models.values())]
    axis = delta_axis(result.interval for result in results if result.interval)
    flags = {flag: FLAG_MEANINGS.get(flag, "") for flag in sorted({f for row in rows for f in row.flags})}
    improved_count = sum(row.variant != "original" for row in rows)
    return render_page(
        _LAYOUT,
        script_data(rows, models, axis)
        | {"verdicts": list(VERDICT_COLOURS), "flagMeanings": flags, "doubtingFlags": DOUBTING_FLAGS},
        version=version,
        axis=axis,
        groups=groups,
        group_axis=delta_axis(group.interval for group in groups),
        rank_explained=RANK_EXPLAINED,
        models=models,
        verdicts=VERDICT_COLOURS,
        categories=sorted({row.category for row in rows if row.category}),
        folders=sorted({row.group for row in rows if row.group}),
        flags=flags,
        date=max((row.date or "" for row in rows), default=""),
        skill_count=len(rows) - improved_count,
        improved_count=improved_count,
        ranked_count=len(ranked),
    )
