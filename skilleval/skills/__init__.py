"""Finding, fetching and reading skills."""
