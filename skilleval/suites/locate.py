"""Where a project keeps a skill's cases."""

import os
from pathlib import Path

from skilleval.project.paths import Project

# Each group counts only where those before it found nothing: a CSV file beside a suite is its input.
SUITE_ENDINGS = ((".json", ".yaml", ".yml"), (".JSON", ".YAML", ".YML"), (".csv",), (".CSV",))


def project_suite_files(project: Project, slug: str) -> list[Path]:
    """Those of `evals/<slug>.json`, `.yaml`, `.yml` and `.csv` that hold its cases."""
    stem = f"{project.root}/evals/{slug}"
    for endings in SUITE_ENDINGS:
        if found := [Path(stem + ending) for ending in endings if os.path.isfile(stem + ending)]:
            return found
    return []


def near_misses(project: Project, slug: str) -> list[Path]:
    """Other files there that have the skill's name, such as `evals/<slug>.toml`."""
    names = os.listdir(project.evals) if project.evals.is_dir() else []
    stem = slug.casefold()
    alike = (
        name for name in names if name.casefold().startswith(f"{stem}.") and "." not in name[len(stem) + 1 :]
    )
    return [project.evals / name for name in sorted(alike) if (project.evals / name).is_file()]
