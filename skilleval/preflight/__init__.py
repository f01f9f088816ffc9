"""Lint of a skill and its suite, with no model."""
