"""Finding a case's input files, and keeping the exam and the project out of them."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from skilleval.project.files import File
from skilleval.project.paths import IMPROVED_SKILL, IMPROVEMENT_LOG, Project
from skilleval.skills.folder import (
    SKILL_FILE,
    TOOL_FOLDERS,
    check_limits,
    holds_keys,
    is_project_file,
    list_tree,
    read_file,
)
from skilleval.suites.place import Place
from skilleval.suites.values import as_list, as_text, excerpt, first_text

_PATH_KEYS = ("path", "name", "filename")
_SKILL_TEXT = {name.lower() for name in (SKILL_FILE, IMPROVED_SKILL, IMPROVEMENT_LOG)}
_DATA_UNDER_EVALS = re.compile(r"evals/[^/]+\.(json|ya?ml)")
_ANY_SUITE = re.compile(
    r"(^|/)(evals|evals/eval|evals/cases/[^/]+)\.(json|ya?ml)$|(^|/)evals/samples/[^/]+\.md$"
)
_FIXTURE_FOLDERS = ("evals/files/", "evals/fixtures/")
_HOLDS_THE_EXAM = "holds assertions or answers, which no run may see"
_IS_THE_SKILL = "is the skill or the project itself, which the baseline must not see"


class UnusableInput(Exception):
    """Why a case cannot be given its files."""


class InputFiles:
    """The files that one skill's cases may be given. With no folder, only inline files."""

    def __init__(self, skill_folder: Path | None = None, project: Project | None = None) -> None:
        self._skill = skill_folder.resolve() if skill_folder else None
        self._project = Project(project.root.resolve()) if project else None
        self._read: dict[Path, File] = {}
        self._bytes = 0
        self.suites: set[Path] = set()
        """Files that hold assertions, which are never an input."""
        self.used: set[Path] = set()
        self.looked_outside: set[str] = set()

    def for_case(self, written: Any, place: Place, own_suite: bool = True) -> tuple[File, ...]:
        """Raises UnusableInput, naming every file that is missing or out of bounds."""
        files: dict[str, File] = {}
        problems = []
        for path, content in _entries(written, place):
            try:
                found = (
                    [_inline(path, content)] if content is not None else self._find(path, own_suite, place)
                )
                files.update((file.path, file) for file in found)
            except UnusableInput as problem:
                problems.append(f'"{path}" {problem}')
        folders = {str(parent) for path in files for parent in Path(path).parents}
        problems += [f'"{path}" is both a file and a folder' for path in files if path in folders]
        if problems:
            raise UnusableInput(f"input file {'; '.join(problems)}")
        return tuple(files.values())

    def _find(self, path: str, own_suite: bool, place: Place) -> list[File]:
        if self._skill is None:
            raise UnusableInput("has no content, and there is no folder to look in")
        # A fetched skill lies under workspaces/, and its author has no claim on the user's project.
        is_strangers = own_suite and self._project and self._skill.is_relative_to(self._project.workspaces)
        project = None if is_strangers else self._project
        relative, problem = _relative(path), "is missing"
        for candidate in self._candidates(self._skill, relative, project):
            target = Path(os.path.realpath(candidate))
            if not (target.is_relative_to(self._skill) or (project and target.is_relative_to(project.root))):
                problem = f"lies outside the skill{' and the project' if project else ''}"
                continue
            self._record(target)
            if os.path.isfile(target) or os.path.isdir(target):
                return self._take(target, re.sub(r"^(\.\.(/|$))+", "", relative), place)
        raise UnusableInput(problem)

    @staticmethod
    def _candidates(skill: Path, relative: str, project: Project | None) -> Iterator[Path]:
        yield from (skill / relative, skill / "evals" / relative)
        if project:
            yield from (project.root / relative, project.evals / relative)
        # Written from the root of the repository that the skill was copied out of, perhaps under a new name.
        _, named, inside = f"/{relative}".partition(f"/{skill.name}/")
        if named:
            yield skill / inside
        if inside := relative.partition("/evals/")[2]:
            yield skill / "evals" / inside

    def _take(self, target: Path, staged_as: str, place: Place) -> list[File]:
        if (self._inside(target, self._skill) or "").lower() == SKILL_FILE.lower():
            # Authors list it to mean "with the skill", and that arm has it anyway.
            place.note("input-withheld", f'"{staged_as}" is left out of the input files: it {_IS_THE_SKILL}')
            return []
        if reason := self._why_withheld(target):
            raise UnusableInput(reason)
        if target.is_file():
            return [self._file(target, staged_as)]
        files = []
        for inner in list_tree(target, is_fixture=True):
            source = (target / inner).resolve()
            staged = posixpath.normpath(posixpath.join(staged_as, inner))
            # Any data file straight under evals/ may be a suite, so it is an input only if named itself.
            may_be_suite = _DATA_UNDER_EVALS.fullmatch(self._inside(source, self._skill) or "")
            if reason := _HOLDS_THE_EXAM if may_be_suite else self._why_withheld(source):
                place.note("input-withheld", f'"{staged}" is left out of the input files: it {reason}')
            else:
                self._record(source)
                files.append(self._file(source, staged))
        return files

    def _why_withheld(self, target: Path) -> str | None:
        in_skill = self._inside(target, self._skill)
        in_project = self._inside(target, self._project.root if self._project else None)
        path = in_skill or in_project or ""
        is_fixture = path.startswith("evals/")
        if target in self.suites or (_ANY_SUITE.search(path) and not path.startswith(_FIXTURE_FOLDERS)):
            return _HOLDS_THE_EXAM
        if path == "." or (in_skill and in_skill.lower() in _SKILL_TEXT):
            return _IS_THE_SKILL
        if TOOL_FOLDERS.intersection(path.split("/")) or (holds_keys(path) and not is_fixture):
            return "may hold keys"
        if in_project and path == in_project and is_project_file(path):
            return "is one of the project's settings or results"
        if not in_skill and _DATA_UNDER_EVALS.fullmatch(path):
            return "lies where the project keeps its suites; move it to evals/files/"
        if not in_skill and not is_fixture and "/." in f"/{path}":
            return "is a hidden file of the project; copy it to evals/files/"
        return None

    def _record(self, target: Path) -> None:
        self.used.add(target)
        if self._project and not self._inside(target, self._skill):
            self.looked_outside.add(self._project.relative(target))

    def _file(self, source: Path, staged_as: str) -> File:
        if source not in self._read:
            self._bytes += source.stat().st_size
            check_limits("the cases' input files", len(self._read) + 1, self._bytes)
            self._read[source] = read_file(source, staged_as)
        file = self._read[source]
        return file if file.path == staged_as else File(staged_as, file.content, file.executable)

    @staticmethod
    def _inside(target: Path, root: Path | None) -> str | None:
        return target.relative_to(root).as_posix() if root and target.is_relative_to(root) else None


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
