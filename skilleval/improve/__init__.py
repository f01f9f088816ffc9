"""Rewriting a weak skill behind a held-out gate."""
