"""Learning from results, and folding the lessons into the method."""
