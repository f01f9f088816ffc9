"""Where a project keeps a skill's cases."""

import os
from pathlib import Path

from skilleval.project.paths import Project

SUITE_ENDINGS = (".json", ".yaml", ".yml")


def project_suite_files(project: Project, slug: str) -> list[Path]:
    """Those of `evals/<slug>.json`, `.yaml` and `.yml` that exist."""
    stem = f"{project.root}/evals/{slug}"
    return [Path(stem + ending) for ending in SUITE_ENDINGS if os.path.isfile(stem + ending)]
