"""`skilleval.lint`."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from skilleval.preflight.lint import lint as lint_paths
from skilleval.preflight.report import Preflight
from skilleval.project.errors import Finding


@dataclass(frozen=True)
class LintResult:
    skills: tuple[Preflight, ...]
    """As `skilleval lint --json` lists them."""

    @property
    def findings(self) -> list[Finding]:
        return [finding for skill in self.skills for finding in skill.findings]


def lint(*paths: str | PathLike[str]) -> LintResult:
    """Check the skills at or below these paths, and their suites, with no model."""
    return LintResult(lint_paths([Path(path) for path in paths]).skills)
