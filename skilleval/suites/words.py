"""Moved to `skilleval.checks.words`."""

from skilleval.checks.words import comparable, count_words

__all__ = ["comparable", "count_words"]
