"""Typed checks and the judge."""
