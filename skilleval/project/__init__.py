"""Settings, registry, paths, file formats and errors."""
