"""What grading is given and what it returns."""

from msgspec import Struct

from skilleval.checks.verdict import Verdict, VerdictState
from skilleval.execution.records import Environment, RunRecord
from skilleval.skills.skill import Skill
from skilleval.suites.suite import Case

__all__ = ["Attempt", "Verdict", "VerdictState"]


class Attempt(Struct, frozen=True):
    """One run of a case, with no word of its arm."""

    case: Case
    record: RunRecord
    environment: Environment = Environment()
    tools: tuple[str, ...] = ()
    """The tools that the run had. With none it could neither write a file nor leave a trace."""
    snapshot: Skill | None = None
    """The skill under test, the same in every arm, for command checks that use its scripts."""
