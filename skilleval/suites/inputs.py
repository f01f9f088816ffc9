"""The paths that our own dialects write, and the files that they lead to."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from skilleval.project.files import File
from skilleval.suites.place import Place, UnusableInput
from skilleval.suites.suite_files import SuiteFiles
from skilleval.suites.values import as_list, as_text, excerpt, first_text

_PATH_KEYS = ("path", "name", "filename")
_CODE = re.compile(
    r"/(?:test_[^/]*\.py|[^/]*[._](?:test|spec)\.\w+|(?:conftest|__init__|setup)\.py"
    r"|pyproject\.toml|package\.json|go\.mod|Cargo\.toml)$"
)


def input_files(written: Any, files: SuiteFiles | None, place: Place) -> tuple[File, ...]:
    """A case's `files`, at their written paths. Raises UnusableInput, naming each that cannot be had."""
    return _gather(written, files, place, is_secret=False)


def case_inputs(
    written: Any, files: SuiteFiles | None, place: Place
) -> tuple[tuple[File, ...], tuple[File, ...]]:
    """Those that may also be copied under their bare names, and folders of code, which such copies break."""
    if not written:
        return (), ()
    found = input_files(written, files, place)
    folders = (f"{staged_path(path)}/" for path, content in _entries(written, place) if content is None)
    code = tuple(
        folder
        for folder in folders
        if any(file.path.startswith(folder) and _CODE.search(file.path) for file in found)
    )
    return (
        tuple(file for file in found if not file.path.startswith(code)),
        tuple(file for file in found if file.path.startswith(code)),
    )


def check_files(written: Any, files: SuiteFiles | None, place: Place) -> tuple[File, ...]:
    """A check's `files`, each under its own name in the work folder's root."""
    return _gather(written, files, place, is_secret=True)


def find_path(written: str, files: SuiteFiles | None) -> tuple[SuiteFiles, Path]:
    """What a written path leads to, from the first root that has it. Raises UnusableInput."""
    if files is None:
        raise UnusableInput("has no content, and there is no folder to look in")
    problem = "is missing"
    for candidate in _candidates(files, _relative(written)):
        target = Path(os.path.realpath(candidate))
        if not files.reaches(target):
            problem = f"lies outside the skill{' and the project' if len(files.roots) > 1 else ''}"
        elif os.path.isfile(target) or os.path.isdir(target):
            return files, target
        else:
            files.note_use(target)
    raise UnusableInput(problem)


def staged_path(written: str) -> str:
    return re.sub(r"^(\.\.(/|$))+", "", _relative(written))


def _gather(written: Any, files: SuiteFiles | None, place: Place, is_secret: bool) -> tuple[File, ...]:
    found: dict[str, File] = {}
    problems = []
    for path, content in _entries(written, place):
        try:
            if content is not None:
                taken: Sequence[File] = [_inline(path, content)]
            else:
                disk, target = find_path(path, files)
                taken = (
                    disk.secret(target, target.name)
                    if is_secret
                    else disk.given(target, staged_path(path), place)
                )
            found.update((file.path, file) for file in taken)
        except UnusableInput as problem:
            problems.append(f'"{path}" {problem}')
    folders = {str(parent) for path in found for parent in Path(path).parents}
    problems += [f'"{path}" is both a file and a folder' for path in found if path in folders]
    if problems:
        raise UnusableInput(f"{'hidden' if is_secret else 'input'} file {'; '.join(problems)}")
    return tuple(found.values())


def _candidates(files: SuiteFiles, relative: str) -> Iterator[Path]:
    for root in files.roots:
        yield from (root / relative, root / "evals" / relative)
    # Written from the root of the repository that the skill was copied out of, perhaps under a new name.
    _, named, inside = f"/{relative}".partition(f"/{files.folder.name}/")
    if named:
        yield files.folder / inside
    if inside := relative.partition("/evals/")[2]:
        yield files.folder / "evals" / inside


def _entries(written: Any, place: Place) -> Sequence[tuple[str, Any]]:
    """Each path, with its content where that is written inline."""
    if isinstance(written, dict) and not first_text(written, _PATH_KEYS):
        return list(written.items())
    entries = []
    for entry in as_list(written):
        path = first_text(entry, _PATH_KEYS) if isinstance(entry, dict) else entry
        if not isinstance(path, str) or not path.strip():
            raise place.error(
                f'an input file is a path or {{"path", "content"}}, not {excerpt(entry) or "empty"}'
            )
        entries.append((path, entry.get("content") if isinstance(entry, dict) else None))
    return entries


def _relative(path: str) -> str:
    relative = posixpath.normpath(path.strip().replace("\\", "/"))
    if re.match(r"/|~/|[A-Za-z]:/", relative):
        raise UnusableInput("lies outside the skill and the project; write a relative path")
    if (
        "\0" in relative
        or len(relative) > 1024
        or any(len(part.encode()) > 255 for part in relative.split("/"))
    ):
        raise UnusableInput("is not a possible path")
    return relative


def _inline(path: str, content: Any) -> File:
    relative = _relative(path)
    if relative.partition("/")[0] in (".", ".."):
        raise UnusableInput("lies outside the work folder")
    return File(relative, as_text(content).encode())
