"""Which files make up a skill."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from skilleval.project.document_limits import MEGABYTE
from skilleval.project.errors import UserError
from skilleval.project.files import File
from skilleval.project.paths import GENERATED_FOLDERS, IMPROVED_SKILL, IMPROVEMENT_LOG

MAX_FOLDER_BYTES = 200 * MEGABYTE
MAX_FILES = 20_000
SKILL_FILE = "SKILL.md"

TOOL_FOLDERS = frozenset(
    {
        *(".git", ".hg", ".svn", "__MACOSX", ".skilleval", "node_modules", ".venv", ".tox"),
        *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"),
    }
)
_NEVER_SOURCE = TOOL_FOLDERS | {".DS_Store", IMPROVED_SKILL, IMPROVEMENT_LOG}
_PROJECT_FILES = frozenset(
    {
        *GENERATED_FOLDERS,
        *("knowledge", "dodo.py", "evals/models.json", "evals/skill-registry.json", "evals/skill-lock.json"),
    }
)
_SUITES_BESIDE_THE_SKILL = ("evals.json", "evals.yaml", "evals.yml", "activation-matrix.md")


def is_eval_file(relative: str) -> bool:
    """Whether a skill's file belongs to its exam, which no run may see."""
    top, slash, _ = relative.lower().partition("/")
    if not slash:
        return top in _SUITES_BESIDE_THE_SKILL
    # Other tools keep graded runs, assertions and all, in `<name>-workspace/`.
    return top == "evals" or top.endswith("-workspace") or relative.endswith("/evals/evals.json")


def is_project_root(folder: Path) -> bool:
    # A skill about doit may ship a dodo.py of its own.
    return os.path.exists(f"{folder}/dodo.py") and os.path.exists(f"{folder}/evals/models.json")


def is_project_file(relative: str) -> bool:
    """Whether a path from a project's root holds its settings or results."""
    top = relative.partition("/")[0]
    return relative in _PROJECT_FILES or top in _PROJECT_FILES or top.startswith(".doit")


def list_files(folder: Path) -> list[str]:
    """Every source file of a skill, eval files included, as sorted relative paths."""
    return list_tree(folder, is_project=is_project_root(folder))


def list_tree(folder: Path, *, is_project: bool = False, is_fixture: bool = False) -> list[str]:
    """The regular files under a folder, within the limits. Only a fixture keeps its `.env`."""
    paths: list[str] = []
    name, total = folder.name or ".", 0
    try:
        for path, size in _walk(os.fspath(folder), is_project):
            if holds_keys(path) and not (is_fixture or is_eval_file(path)):
                continue
            paths.append(path)
            total += size
            check_limits(name, len(paths), total)
    except OSError as error:
        raise UserError(f"{os.path.basename(error.filename or folder)}: {error.strerror}") from error
    return sorted(paths)


def check_limits(shown_as: str, files: int, size: int) -> None:
    if files > MAX_FILES:
        raise UserError(f"{shown_as}: holds more than the limit of {MAX_FILES:,} files")
    if size > MAX_FOLDER_BYTES:
        raise UserError(f"{shown_as}: larger than the limit of {MAX_FOLDER_BYTES // MEGABYTE} MB")


def read_file(path: Path, written_as: str) -> File:
    try:
        return File(written_as, path.read_bytes(), bool(path.stat().st_mode & stat.S_IXUSR))
    except OSError as error:
        raise UserError(f"{written_as}: {error.strerror}") from error


def _walk(root: str, is_project: bool) -> Iterator[tuple[str, int]]:
    waiting = [""]
    while waiting:
        prefix = waiting.pop()
        with os.scandir(f"{root}/{prefix}") as scan:
            entries = list(scan)
        if prefix and any(entry.name == "pyvenv.cfg" for entry in entries):
            continue
        for entry in entries:
            path = prefix + entry.name
            if entry.name in _NEVER_SOURCE or (is_project and is_project_file(path)):
                continue
            if not path.isascii():
                _require_text_name(path)
            if entry.is_dir(follow_symlinks=False):
                waiting.append(f"{path}/")
            elif _is_safe_link(root, path, is_project) if entry.is_symlink() else entry.is_file():
                yield path, entry.stat().st_size


def _require_text_name(path: str) -> None:
    try:
        path.encode()
    except UnicodeEncodeError as error:
        raise UserError(f"{path!a}: this file's name is not UTF-8; rename it") from error


def _is_safe_link(root: str, path: str, is_project: bool) -> bool:
    """Whether a link leads to a file of the folder that would be listed, and shown, under its own name."""
    target = os.path.relpath(os.path.realpath(f"{root}/{path}"), os.path.realpath(root))
    parts = target.split("/")
    return os.path.isfile(f"{root}/{target}") and not (
        parts[0] == ".."
        or _NEVER_SOURCE.intersection(parts)
        or holds_keys(target)
        or (is_project and is_project_file(target))
        or (is_eval_file(target) and not is_eval_file(path))
    )


def holds_keys(path: str) -> bool:
    name = path.rpartition("/")[2]
    is_dotenv = name in (".env", ".envrc") or name.startswith(".env.")
    return is_dotenv and not name.endswith((".example", ".sample", ".template"))
