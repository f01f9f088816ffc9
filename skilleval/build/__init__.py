"""doit tasks, freshness and progress. The only importer of doit."""
