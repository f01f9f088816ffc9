"""Telling from names alone which files may start another tool's suite. Every build does this."""

import os
import re
from collections.abc import Collection, Iterable

VALLY_SETTINGS = ".vally.yaml"
HARBOR, TESSL, PLUGIN_EVAL = "Harbor", "Tessl", "claude plugin eval"
SUITE_FOLDERS = frozenset(
    {"evals", "eval", "evaluation", "evaluations", "tests", "test", "benchmarks", "promptfoo"}
)

_DATA_FOLDERS = frozenset({"fixtures", "files", "inputs", "resources", "results", "mocks", "testdata"})
_SUITE_FILE = re.compile(
    r"(.+[._-])?evals?(\.[\w-]+)?\.ya?ml|trigger_tests\.ya?ml|(.+\.)?promptfoo[\w.-]*\.(ya?ml|json)"
)
_YAML_FILE = re.compile(rf".+\.ya?ml|{_SUITE_FILE.pattern}")
_ONLY_SUITES = frozenset({"evals", "eval", "promptfoo"})
_TASK_FILES = frozenset({"task.toml", "instruction.md", "task.md", "criteria.json", "case.yaml", "prompt.md"})


def task_folder(folder: str, names: Collection[str]) -> tuple[str, str] | None:
    """Where a folder is one task, even a half-written one: its format, and the file at which it starts."""
    if _TASK_FILES.isdisjoint(names):
        return None

    def present(*wanted: str) -> list[str]:
        return [name for name in wanted if name in names]

    harbor = present("task.toml", "instruction.md", "environment", "tests")
    if len(harbor) >= 3 or (len(harbor) == 2 and harbor[0] == "task.toml"):
        return HARBOR, harbor[0]
    if len(present("task.md", "environment", "verifier")) == 3:
        return HARBOR, "task.md"
    in_evals = not SUITE_FOLDERS.isdisjoint(folder.split(os.sep))
    tessl = present("criteria.json", "task.md", "scenario.json")
    if len(tessl) >= 2 or (in_evals and tessl == ["criteria.json"]):
        return TESSL, tessl[0]
    plugin = present("case.yaml", "prompt.md")
    return (PLUGIN_EVAL, plugin[0]) if plugin and (in_evals or "graders" in names) else None


def suite_starts(folder: str, names: Collection[str]) -> list[str]:
    """Of one folder's names, those to look for suites in."""
    if found := task_folder(folder, names):
        return [found[1]]
    # A project's own evals/ holds each skill's cases by its slug.
    takes_any_name = "models.json" not in names and not _ONLY_SUITES.isdisjoint(folder.split(os.sep))
    return sorted(filter((_YAML_FILE if takes_any_name else _SUITE_FILE).fullmatch, names))


def is_data(parts: Iterable[str]) -> bool:
    """Whether a path leads through a folder of inputs or results, where nothing is a suite."""
    return not _DATA_FOLDERS.isdisjoint(parts)
