"""What grading is given and what it returns."""

from typing import Literal, Protocol

from msgspec import Struct

from skilleval.execution.records import Environment, RunRecord
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Case


class Attempt(Struct, frozen=True):
    """One run of a case, with no word of its arm."""

    case: Case
    record: RunRecord
    environment: Environment = Environment()
    tools: tuple[str, ...] = ()
    """The tools that the run had. With none it could neither write a file nor leave a trace."""
    snapshot: Skill | None = None
    """The skill under test, the same in every arm, for command checks that use its scripts."""


VerdictState = Literal[
    "graded",
    "blocked",  # the environment made it impossible
    "ungraded",  # nothing could decide it, and trying again would not help
    "error",  # the next build tries again
]


class Verdict(Struct, frozen=True):
    passed: bool | None
    """None unless graded."""
    evidence: str
    """Why; for a blocked verdict, what was lacking and the cure."""
    state: VerdictState = "graded"
    quote: str = ""


class Check(Protocol):
    def grade(self, attempt: Attempt) -> Verdict:
        """Decide with no model. Never raises for anything that a run produced."""
