"""Moved to `skilleval.evaluation.compare`."""

from skilleval.evaluation.compare import compare

__all__ = ["compare"]
