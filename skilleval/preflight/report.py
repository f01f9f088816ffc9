"""`preflight.json`: what can be said of a skill with no model."""

from typing import Literal

from msgspec import Struct

from skilleval.project.errors import Finding
from skilleval.project.records import FORMAT

_UNREAD_RULES = ("unknown-key", "misplaced-cases", "suite-unreadable", "designed-instead")


class TokenBudget(Struct, frozen=True):
    """Estimated tokens."""

    always_loaded: int = 0
    on_trigger: int = 0
    on_demand: int = 0


class Dependency(Struct, frozen=True):
    name: str
    kind: Literal["program", "variable"]
    required: bool
    present: bool
    granted: bool = True
    """For a variable: whether models.json lets this skill's sandbox have it."""


class Preflight(Struct, frozen=True):
    path: str
    name: str
    description: str = ""
    cases: int = 0
    assertions: int = 0
    trigger_queries: int = 0
    flags: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    """A failed rule case is an error whose rule is `rule-case`."""
    tokens: TokenBudget = TokenBudget()
    skill_type: Literal["capability-uplift", "encoded-preference"] = "encoded-preference"
    type_reason: str = ""
    category: str = "general"
    category_reason: str = ""
    dependencies: tuple[Dependency, ...] = ()
    data_freshness: str | None = None
    data_fallback: str | None = None
    phantom_paths: tuple[str, ...] = ()
    shipped_tools: tuple[str, ...] = ()
    """Scripts that the skill cites and really has."""
    gated_reason: str | None = None
    """Why it is `dependency-gated`, with the cure."""
    invalid: str | None = None
    """Why the skill or its suite could not be read."""
    members: tuple[str, ...] = ()
    """Of a bundle: the names of its skills."""
    format: int = FORMAT

    @property
    def unread(self) -> list[str]:
        """Checks and cases that were written but are not read, which a score alone would hide."""
        lost = (finding for finding in self.findings if finding.rule in _UNREAD_RULES)
        return [f"{finding.file}: {finding.message}" for finding in lost]

    @property
    def unmet_needs(self) -> list[str]:
        """What its runs will probably lack, with the cure. Worth saying before any call is paid for."""
        return [
            each.message
            for each in self.findings
            if each.rule.startswith("needs-") or each.rule == "missing-tools"
        ]
