"""Fetching skills from git, archives and ClawHub. Nothing in a skill is run on the way."""
