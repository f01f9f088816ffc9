"""Writing cases for a skill that has none."""
