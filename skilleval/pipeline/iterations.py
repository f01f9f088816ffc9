"""Iteration folders: a new one starts when the skill or a case's input changes."""

import shutil
from collections.abc import Set
from pathlib import Path
from typing import TYPE_CHECKING

from skilleval.project.files import digest_value, write_file

if TYPE_CHECKING:
    from skilleval.pipeline.loaded_skill import LoadedSkill
    from skilleval.skills.skill import Skill

SNAPSHOT = "skill-snapshot"
_MARKER = ".inputs"


def current_iteration(loaded: "LoadedSkill") -> int:
    """The latest iteration if it has these inputs, else a new one."""
    workspace = loaded.indexed.workspace
    inputs = digest_value(
        [loaded.skill.fingerprint, sorted(case.input_fingerprint for case in loaded.suite.cases)]
    )
    latest = max(workspace.iterations(), default=0)
    marker = workspace.iteration(latest) / _MARKER
    if marker.is_file() and marker.read_bytes() == inputs.encode():
        return latest
    # A folder with no results is what a killed build left, or what only feedback keeps alive.
    used = marker.is_file() or (workspace.iteration(latest) / "benchmark.json").is_file()
    number = latest + 1 if used or not latest else latest
    write_file(workspace.iteration(number) / _MARKER, inputs)
    return number


def write_snapshot(iteration_folder: Path, skill: "Skill") -> None:
    folder = iteration_folder / SNAPSHOT
    write_file(folder / "SKILL.md", skill.text)
    for file in skill.files:
        write_file(folder / file.path, file.content)


def prune_runs(iteration_folder: Path, current: Set[str]) -> None:
    """Remove the folders of runs that are no longer part of the results, such as a renamed case's."""
    for folder in list(iteration_folder.glob("*/*/*/run-*")):
        relative = folder.relative_to(iteration_folder)
        if relative.parts[0] != SNAPSHOT and relative.as_posix() not in current:
            shutil.rmtree(folder)
            for parent in folder.parents[:3]:
                if not any(parent.iterdir()):
                    parent.rmdir()
