"""The `leaderboard/` folder: the page, its data as JSON and CSV, and a badge for each skill."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from skilleval.analysis.benchmark import Row
from skilleval.analysis.overall_gain import GroupGain, overall_gains
from skilleval.project.files import write_file
from skilleval.project.paths import Project
from skilleval.project.records import FORMAT, write_record
from skilleval.reports.addresses import badge_path, report_path
from skilleval.reports.escaping import csv_cell
from skilleval.reports.formatting import points
from skilleval.reports.glossary import VERDICT_COLOURS, verdict_or_why_not
from skilleval.reports.leaderboard_page import render_leaderboard
from skilleval.reports.rendering import render
from skilleval.reports.skill_page import remove_report

_UNRANKED_COLOUR = "#5d646e"


class Leaderboard(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    engine_version: str
    skills: tuple[Row, ...]
    groups: tuple[GroupGain, ...] = ()
    """One overall gain for each folder of tasks."""


def write_leaderboard(project: Project, rows: Sequence[Row], version: str) -> list[Path]:
    """Write it from ranked rows, and remove other skills' pages and badges. Returns the files written."""
    folder = project.leaderboard
    page, data, table = folder / "index.html", folder / "leaderboard.json", folder / "leaderboard.csv"
    current = {folder / path(row) for row in rows for path in (report_path, badge_path)}
    for gone in {*folder.glob("skills/*.html"), *folder.glob("improved/*.html")} - current:
        remove_report(gone)
    for gone in set(folder.glob("badges/**/*.svg")) - current:
        gone.unlink()
    for row in rows:
        write_file(folder / badge_path(row), _badge(row))
    groups = tuple(overall_gains(rows))
    write_record(data, Leaderboard(engine_version=version, skills=tuple(rows), groups=groups))
    write_file(table, _csv(rows))
    write_file(page, render_leaderboard(rows, version, groups))
    return [page, data, table, *(folder / badge_path(row) for row in rows)]


def _badge(row: Row) -> str:
    word = verdict_or_why_not(row)
    message = f"{points(row.score)} {word}" if word in VERDICT_COLOURS else word
    colour = VERDICT_COLOURS.get(word, _UNRANKED_COLOUR)
    return render("badge.svg.j2", name=row.name or row.slug, message=message, colour=colour)


def _csv(rows: Sequence[Row]) -> str:
    models = sorted({model for row in rows for model in row.models})
    header = list(_columns(Row(slug="", status="invalid"), models))
    lines = [header, *(_columns(row, models).values() for row in rows)]
    text = io.StringIO()
    csv.writer(text).writerows(
        [csv_cell(cell) if isinstance(cell, str) else cell for cell in line] for line in lines
    )
    table = text.getvalue()
    # Excel needs a byte order mark to read more than ASCII. Many programs take it for part of "rank".
    return table if table.isascii() else f"\ufeff{table}"


def _columns(row: Row, models: Sequence[str]) -> dict[str, object]:
    def fields(record: object, names: str) -> dict[str, object]:
        return {name: record and getattr(record, name) for name in names.split()}

    return {
        **fields(row, "rank slug name variant category status score"),
        **fields(row.parts, "quality value efficiency"),
        **fields(row, "verdict evidence delta"),
        **dict(zip(("interval_low", "interval_high"), row.interval or (None, None), strict=True)),
        **fields(row, "token_ratio time_ratio trigger_accuracy case_count errors date cause"),
        "flags": " ".join(row.flags),
        **{
            f"{name} on {model}": value
            for model in models
            for name, value in fields(row.models.get(model), "score delta evidence").items()
        },
        **fields(row, "recommendation group"),
    }
