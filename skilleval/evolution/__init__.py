"""Designing cases, improving skills and learning from results."""
