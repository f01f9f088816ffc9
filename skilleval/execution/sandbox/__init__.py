"""The back ends that wall a command in: bubblewrap, Docker or Podman, or none."""
