"""What a run made, as pieces of a page."""
