"""The comparison card of an improved skill, and the log of every attempt."""

from collections.abc import Sequence
from difflib import unified_diff

from skilleval.analysis.improvement import FileChange, Improvement
from skilleval.reports.rendering import render


def diff_text(changes: Sequence[FileChange]) -> str:
    return "\n".join(
        line
        for change in changes
        for line in unified_diff(
            (change.before or "").splitlines(),
            change.after.splitlines(),
            change.path,
            change.path,
            lineterm="",
        )
    )


def render_comparison_card(improvement: Improvement, version: str) -> str:
    diff = diff_text(improvement.changes)
    return render("improvement/card.md.j2", improvement=improvement, diff=diff, version=version)


def render_log(attempts: Sequence[Improvement]) -> str:
    """`attempts` are one skill's, oldest first."""
    return render("improvement/log.md.j2", slug=attempts[0].slug, attempts=attempts[::-1])
