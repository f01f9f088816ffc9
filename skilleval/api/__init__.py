"""The way in from Python, which the `skilleval` command takes too."""
