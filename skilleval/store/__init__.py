"""Model results by content."""
