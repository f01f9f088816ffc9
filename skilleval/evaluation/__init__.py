"""Measuring a skill. Takes values, never a slug or a workspace."""
