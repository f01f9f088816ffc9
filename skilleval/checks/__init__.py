"""Typed checks: each is one class that says how it is written and how it grades, with no model."""

from skilleval.checks.base import Check, Spelled
from skilleval.checks.finished_run import FinishedRun
from skilleval.checks.verdict import Verdict

__all__ = ["Check", "FinishedRun", "Spelled", "Verdict"]
