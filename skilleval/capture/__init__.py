"""From the log of a real conversation to the draft of a case."""
