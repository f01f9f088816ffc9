"""The `skilleval` command: everything that is not a build."""
