"""Statistics, score and patterns: pure functions of graded runs."""
