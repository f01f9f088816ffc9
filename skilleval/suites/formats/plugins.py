"""A plugin: a folder with a manifest, whose skills are installed together."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from skilleval.project.documents import read_document
from skilleval.project.errors import UserError
from skilleval.skills.discovery import find_skills, is_skill_file

MANIFESTS = (".claude-plugin/plugin.json", ".tessl-plugin/plugin.json", "plugin.json", "tile.json")


def is_plugin(folder: Path) -> bool:
    return any(os.path.isfile(f"{folder}/{name}") for name in MANIFESTS)


def read_manifest(plugin: Path) -> dict[str, Any]:
    """Empty where there is none that can be read: the skills are then found by looking."""
    for name in MANIFESTS:
        with suppress(UserError):
            if isinstance(manifest := read_document(plugin / name, name), dict):
                return manifest
    return {}


def plugin_skills(plugin: Path) -> list[Path]:
    """Those under `skills/` and those that the manifest lists. With neither, all that it holds."""
    listed = read_manifest(plugin).get("skills")
    if isinstance(listed, dict):
        listed = [entry.get("path") for entry in listed.values() if isinstance(entry, dict)]
    names = [name for name in (listed if isinstance(listed, list) else [listed]) if isinstance(name, str)]
    paths = [Path(os.path.normpath(plugin / name)) for name in ("skills", *names)]
    tops = [
        path.parent if is_skill_file(path.name) else path for path in paths if path.is_relative_to(plugin)
    ]
    found = [skill for top in tops for skill in find_skills(top)]
    return sorted(
        set(
            found
            or [skill for skill in find_skills(plugin) if "evals" not in skill.relative_to(plugin).parts]
        )
    )
