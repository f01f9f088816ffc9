"""Where in an eval file the reader is, and what it has noticed so far."""

from typing import Literal

from msgspec import Struct, field

from skilleval.project.errors import Finding, UserError
from skilleval.suites.suite import Suite


class Place(Struct, frozen=True):
    file: str
    label: str = ""
    """Such as `case "merge"`; empty for the file as a whole."""
    noticed: dict[Finding, list[str]] = field(default_factory=dict)
    """Shared by every place in the file, so that a habit repeated in 50 cases is one finding."""

    def at(self, label: str) -> "Place":
        return Place(self.file, label, self.noticed)

    def error(self, cause: str) -> UserError:
        return UserError(f"{self.file}{f', {self.label}' if self.label else ''}: {cause}")

    def note(
        self,
        rule: str,
        message: str,
        level: Literal["error", "warning", "info"] = "warning",
        line: int | None = None,
    ) -> None:
        self.noticed.setdefault(Finding(level, rule, message, self.file, line), []).append(self.label)

    def findings(self) -> tuple[Finding, ...]:
        return tuple(
            Finding(found.level, found.rule, _where(labels) + found.message, found.file, found.line)
            for found, labels in self.noticed.items()
        )


def _where(labels: list[str]) -> str:
    distinct = list(dict.fromkeys(filter(None, labels)))
    if not distinct:
        return ""
    return f"{distinct[0]} and {len(distinct) - 1} more: " if len(distinct) > 1 else f"{distinct[0]}: "


class UnusableInput(Exception):
    """Why a case cannot be given something that it names. That case alone is skipped."""


def passed_over(path: str, reason: str) -> Suite:
    finding = Finding("warning", "file-passed-over", f"passed over: {reason}", path)
    return Suite(findings=(finding,), unread_files=(path,))
