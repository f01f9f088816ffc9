"""Where a skill's pages are, relative to the leaderboard."""

from pathlib import Path

from skilleval.analysis.benchmark import Row
from skilleval.project.paths import Project

_ANY_PROJECT = Project(Path())


def report_path(row: Row) -> str:
    report = _ANY_PROJECT.report(row.slug, improved=row.variant == "improved")
    return report.relative_to(_ANY_PROJECT.leaderboard).as_posix()


def badge_path(row: Row) -> str:
    return f"badges/{'improved/' if row.variant == 'improved' else ''}{row.slug}.svg"


def attachment_folder(report: Path) -> Path:
    return report.with_suffix(".files")
