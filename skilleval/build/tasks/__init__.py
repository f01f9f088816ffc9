"""The targets. Each module has `DOCS` and `rules(session)`, and only wires: the work lives below."""
