"""Cards, pages and CI outputs: templates over finished numbers."""
