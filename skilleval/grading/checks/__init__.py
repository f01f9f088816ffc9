"""Typed checks. A new one is a class here and a row in `skilleval.suites.check_types`."""

from skilleval.grading.checks import command, expression, files, formats, text, trace
from skilleval.grading.checks.base import CHECKS, Decided
from skilleval.grading.verdicts import Attempt, Verdict
from skilleval.suites.patterns import SEARCH_SECONDS
from skilleval.suites.suite import Assertion

__all__ = ["command", "expression", "files", "formats", "grade_typed", "text", "trace"]


def grade_typed(assertion: Assertion, attempt: Attempt) -> Verdict:
    """Decide with no model. Never raises for anything that a run produced."""
    try:
        return CHECKS[assertion.kind](**assertion.params).grade(attempt)
    except Decided as decided:
        return decided.verdict
    except TimeoutError:
        return Verdict(
            None, f"The pattern ran past the limit of {SEARCH_SECONDS:g} s; simplify it.", "ungraded"
        )
